package markdown

import (
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
)

const (
	columnGap = 2
	// narrowestColumn is the least width to which a column's text is wrapped.
	narrowestColumn = 14
)

// A cell is the text of one column in one record of a table.
type cell struct {
	text  []span
	align extast.Alignment
}

// table lays out columns, whose text is wrapped if need be. Where they cannot fit, it lists each record instead.
func (l layout) table(node *extast.Table, width int) []row {
	records := [][]cell{l.cells(node.FirstChild(), bold)}
	if body := node.FirstChild().NextSibling(); body != nil {
		for record := range body.Children() {
			records = append(records, l.wholeCells(record))
		}
	}
	widths, wrapped := columnWidths(records, width)
	if widths == nil {
		return listRecords(records[0], records[1:], width)
	}
	var rules []cell
	for _, width := range widths {
		rules = append(rules, cell{text: rule(width).spans})
	}
	rows := slices.Concat(sideBySide(records[0], widths), sideBySide(rules, widths))
	for i, record := range records[1:] {
		if wrapped && i > 0 {
			rows = append(rows, row{})
		}
		rows = append(rows, sideBySide(record, widths)...)
	}
	return rows
}

func (l layout) cells(record ast.Node, look style) []cell {
	var cells []cell
	for child := range record.Children() {
		if node, ok := child.(*extast.TableCell); ok {
			cells = append(cells, cell{l.inline(nil, node, look), node.Alignment})
		}
	}
	return cells
}

// columnWidths narrows the widest columns until all fit. The widths are nil if they cannot.
func columnWidths(records [][]cell, width int) (widths []int, wrapped bool) {
	widths = make([]int, len(records[0]))
	total := columnGap * (len(widths) - 1)
	for i := range widths {
		widths[i] = 1
		for _, record := range records {
			if i < len(record) {
				widths[i] = max(widths[i], min(widthOf(record[i].text...), width+1))
			}
		}
		total += widths[i]
	}
	wrapped = total > width
	for ; total > width; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowestColumn {
			return nil, false
		}
		widths[widest]--
	}
	return widths, wrapped
}

func sideBySide(record []cell, widths []int) []row {
	var rows []row
	var used []int // the columns of each row so far
	start := 0
	for i, c := range record[:min(len(record), len(widths))] {
		for n, line := range wrap(c.text, widths[i]) {
			if n == len(rows) {
				rows = append(rows, row{})
				used = append(used, 0)
			}
			width := widthOf(line.spans...)
			at := start
			switch c.align {
			case extast.AlignRight:
				at += widths[i] - width
			case extast.AlignCenter:
				at += (widths[i] - width) / 2
			default:
			}
			rows[n].spans = append(append(rows[n].spans, spaces(at-used[n])), line.spans...)
			used[n] = at + width
		}
		start += widths[i] + columnGap
	}
	return rows
}

// listRecords gives each cell a line, after its column's heading.
func listRecords(headings []cell, records [][]cell, width int) []row {
	if len(records) == 0 {
		records = [][]cell{make([]cell, len(headings))}
	}
	var rows []row
	for _, record := range records {
		if rows != nil {
			rows = append(rows, row{})
		}
		for i, c := range record[:min(len(record), len(headings))] {
			rows = append(rows, wrap(slices.Concat(headings[i].text, []span{{text: ": "}}, c.text), width)...)
		}
	}
	return rows
}
