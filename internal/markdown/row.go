package markdown

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/columns"
)

// A style is a set of looks.
type style uint8

const plain style = 0

const (
	bold style = 1 << iota
	dim
	italic
	underlined
	coloured
)

// styleCodes are the terminal's codes for the looks, in their order.
var styleCodes = []string{"1", "2", "3", "4", "36"}

// A span is text in one style.
type span struct {
	text  string
	style style
}

func spaces(count int) span { return span{text: strings.Repeat(" ", max(count, 0))} }

func widthOf(spans ...span) int {
	width := 0
	for _, s := range spans {
		width += columns.Width(s.text)
	}
	return width
}

// A row is a line of the screen. One of code may be longer than that, and is left for the terminal to wrap.
type row struct {
	spans []span
	code  bool
}

// paint returns rows as a terminal takes them. No style outlasts its row.
func paint(rows []row) []string {
	painted := make([]string, len(rows))
	for i, r := range rows {
		var out strings.Builder
		current := plain
		for _, s := range r.spans {
			if s.text != "" {
				out.WriteString(change(current, s.style))
				out.WriteString(s.text)
				current = s.style
			}
		}
		out.WriteString(change(current, plain))
		painted[i] = out.String()
		if !r.code {
			painted[i] = strings.TrimRight(painted[i], " ")
		}
	}
	return painted
}

// change returns the sequence that takes a terminal from one style to another.
func change(from, to style) string {
	if from == to {
		return ""
	}
	sequence := ""
	if from != plain {
		sequence = "\x1b[0m"
	}
	var codes []string
	for i, code := range styleCodes {
		if to&(1<<i) != 0 {
			codes = append(codes, code)
		}
	}
	if codes != nil {
		sequence += "\x1b[" + strings.Join(codes, ";") + "m"
	}
	return sequence
}
