package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// printText prints whole lines: exactly into a pipe or a file, escaped on a terminal.
func printText(text string) error {
	if terminal.Is(os.Stdout) {
		text = safetext.Block(text)
	}
	_, err := os.Stdout.WriteString(text)
	if err == nil && !strings.HasSuffix(text, "\n") {
		_, err = os.Stdout.WriteString("\n")
	}
	return err
}

// printJSON prints one line, or an indented value on a terminal.
func printJSON(data json.RawMessage) error {
	if terminal.Is(os.Stdout) {
		return printText(string(rawjson.Indent(data)))
	}
	if _, err := os.Stdout.Write(data); err != nil {
		return err
	}
	return printText("")
}

// printTable aligns rows under a heading, and cuts them at a terminal's width.
func printTable(rows [][]string) error {
	var table bytes.Buffer
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = safetext.Line(cell)
		}
		_, _ = w.Write([]byte(strings.Join(row, "\t") + "\n"))
	}
	_ = w.Flush()
	var out strings.Builder
	width := terminal.Width(os.Stdout)
	for line := range strings.Lines(table.String()) {
		if line = strings.TrimRight(line, " \n"); width > 0 {
			line = safetext.Cut(line, width)
		}
		if out.Len() == 0 {
			line = terminal.Paint(os.Stdout, terminal.Bold, line)
		}
		out.WriteString(line + "\n")
	}
	_, err := os.Stdout.WriteString(out.String())
	return err
}
