package preview

import (
	"slices"
	"strings"
)

// A style is the parameter of a terminal's SGR sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	inverse style = ";7" // added to a colour
)

func (d Display) paint(s style, text string) string {
	if !d.Colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// A role is what happens to a line.
type role struct {
	sign  string
	style style
}

var (
	kept    = role{sign: " ", style: plain}
	removed = role{sign: "-", style: red}
	added   = role{sign: "+", style: green}
)

// marginWidth is that of the indent, the sign and the rule before a row of text.
const marginWidth = 6

// A span is the bytes of a line from start up to end.
type span struct{ start, end int }

// lineRows lays out one line. changes, if any, are the only parts of it that differ from its counterpart.
func (d Display) lineRows(r role, line string, changes []span) []row {
	text, changed := spellLine(line, changes)
	var groups [][]row
	var hasChange []bool
	for i, part := range Wrap(text, d.Columns-marginWidth) {
		marks := changed[:len(part)]
		changed = changed[len(part):]
		groups = append(groups, d.partRows(r, part, marks, i == 0))
		hasChange = append(hasChange, slices.Contains(marks, true))
	}
	marked := slices.Contains(hasChange, true) // it is not, if its counterpart only has more
	for i, group := range groups {
		near := hasChange[max(i-1, 0):min(i+2, len(groups))]
		group[0].unchanged = len(changes) > 0 && !slices.Contains(near, true) && (i > 0 || marked)
	}
	return slices.Concat(groups...)
}

// spellLine returns what is shown for a line, and for each byte of that whether it is in a change.
func spellLine(line string, changes []span) (string, []bool) {
	var text strings.Builder
	changed := make([]bool, 0, len(line))
	trailing := len(strings.TrimRight(line, " \t\r"))
	for at, r := range line {
		shown := spellRune(r)
		if r == ' ' && at >= trailing {
			shown = spaceSign
		}
		for len(changes) > 0 && changes[0].end <= at {
			changes = changes[1:]
		}
		text.WriteString(shown)
		for range len(shown) {
			changed = append(changed, len(changes) > 0 && changes[0].start <= at)
		}
	}
	return text.String(), changed
}

// partRows draws one row of a line. Without colour, a second row points at its changes.
func (d Display) partRows(r role, part string, changed []bool, first bool) []row {
	rule := "┆"
	if first {
		rule = "│"
	}
	text := indent + d.paint(r.style, r.sign) + " " + d.paint(dim, rule) + " "
	pointers := strings.Repeat(" ", marginWidth)
	for part != "" {
		length := slices.Index(changed, !changed[0])
		if length < 0 {
			length = len(part)
		}
		look, pointer := r.style, " "
		if changed[0] {
			look, pointer = r.style+inverse, "^"
		}
		text += d.paint(look, part[:length])
		pointers += strings.Repeat(pointer, Width(part[:length]))
		part, changed = part[length:], changed[length:]
	}
	rows := []row{{text: text, starts: first}}
	pointers = strings.TrimRight(pointers, " ")
	if pointers != "" && !d.Colour {
		rows = append(rows, row{text: pointers})
	}
	return rows
}
