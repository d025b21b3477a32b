package kit

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

const (
	columnGap = 2
	// A column is left out rather than cut below narrowColumn, and a key is cut below narrowKey only after that.
	narrowColumn = 12
	narrowKey    = 24
)

// PrintTable aligns rows under a heading, and fits them to a terminal's width. keys are the headings
// of the columns that tell rows apart, the most telling first. By default that is the first column.
func PrintTable(rows [][]string, keys ...string) error {
	_, err := io.WriteString(&terminal.Stdout, FormatTable(rows, keys...))
	return err
}

// FormatTable returns what [PrintTable] prints, which is a line for each row.
func FormatTable(rows [][]string, keys ...string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = safetext.Line(cell)
			widths[i] = max(widths[i], columns.Width(row[i]))
		}
	}
	if keys == nil {
		keys = rows[0][:1]
	}
	if screen := terminal.Width(os.Stdout); screen > 0 {
		fitColumns(widths, rows[0], keys, screen)
	}
	var out strings.Builder
	for _, row := range rows {
		var cells []string
		for i, cell := range row {
			if widths[i] > 0 {
				cells = append(cells, columns.Pad(cutCell(cell, widths[i], rows[0][i] == keys[0]), widths[i]))
			}
		}
		line := strings.TrimRight(strings.Join(cells, strings.Repeat(" ", columnGap)), " ")
		if out.Len() == 0 {
			line = terminal.Paint(os.Stdout, terminal.Bold, line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// fitColumns narrows widths until they fit the screen, the first key last. A column that is left out gets 0.
func fitColumns(widths []int, headings, keys []string, screen int) {
	var first, further, others []int // from the right, which gives way first
	for i, heading := range slices.Backward(headings) {
		switch {
		case heading == keys[0]:
			first = append(first, i)
		case slices.Contains(keys, heading):
			further = append(further, i)
		default:
			others = append(others, i)
		}
	}
	natural := slices.Clone(widths)
	for spare := slices.Concat(others, further); ; spare = spare[1:] {
		copy(widths, natural)
		narrow(widths, others, narrowColumn, screen)
		narrow(widths, further, narrowKey, screen)
		if tableWidth(widths) <= screen || len(spare) == 0 {
			break
		}
		natural[spare[0]] = 0
	}
	narrow(widths, first, 1, screen)
}

// narrow takes from the widest of some columns, down to least, until the table fits.
func narrow(widths, some []int, least, screen int) {
	for len(some) > 0 && tableWidth(widths) > screen {
		widest := slices.MaxFunc(some, func(a, b int) int { return widths[a] - widths[b] })
		if widths[widest] <= least {
			return
		}
		widths[widest]--
	}
}

func tableWidth(widths []int) int {
	total := -columnGap
	for _, width := range widths {
		if width > 0 {
			total += width + columnGap
		}
	}
	return total
}

// cutCell keeps the end of a path or a key, where those differ, and the start of other text.
func cutCell(cell string, width int, isKey bool) string {
	if isKey || strings.HasPrefix(cell, "/") {
		return columns.CutStart(cell, width)
	}
	return columns.Cut(cell, width)
}
