// Package preview lays out a call's arguments for the person who must approve them.
//
// Start with [New]. Text is shown as lines, and a pair of old and new text as a diff.
// Every argument is in [Preview.All], and a row has at most one. No row is wider than
// the screen, and a row of text begins with a margin, so that text cannot pose as
// anything else. A character that would not be seen is spelled out. It does no I/O.
package preview

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Display is what the rows are made for.
type Display struct {
	Columns int
	Colour  bool
}

// A Preview is one call's arguments, laid out.
type Preview struct {
	display   Display
	arguments json.RawMessage
	replaced  map[string]string
	sections  []section
}

// A section shows one value, or one pair of them.
type section struct {
	label []string
	rows  []row
}

// A row is one row of the screen.
type row struct {
	text string
	// starts is true for the first row of a line.
	starts bool
	// unchanged is true for a row of a diff that is far from any change.
	unchanged bool
}

// New lays out arguments, which are valid JSON or empty. It shows one as a diff
// if replaced has, under its name, the text of a file that it replaces.
func New(arguments json.RawMessage, replaced map[string]string, display Display) *Preview {
	p := &Preview{display: display, arguments: arguments, replaced: replaced}
	if len(arguments) > 0 {
		p.addValue("", arguments)
	}
	return p
}

// longestPath bounds the name that nested values repeat. What lies deeper is shown as JSON.
const longestPath = 200

func (p *Preview) addValue(path string, value json.RawMessage) {
	before := len(p.sections)
	switch old, replaces := p.replaced[path]; {
	case isText(value) && replaces:
		p.addDiff("the file now (-) → "+path+" (+)", old, rawjson.Text(value))
	case isText(value):
		p.addText(path, rawjson.Text(value))
	case len(path) > longestPath:
	case rawjson.Kind(value) == '{':
		p.addObject(path, value)
	case rawjson.Kind(value) == '[':
		for i, item := range rawjson.List(value) {
			p.addValue(fmt.Sprintf("%s[%d]", path, i), item)
		}
	}
	if len(p.sections) == before {
		p.addJSON(path, value)
	}
}

// isText reports whether value is a string that decoding does not alter.
func isText(value json.RawMessage) bool {
	return rawjson.Kind(value) == '"' && !strings.ContainsRune(rawjson.Text(value), unicode.ReplacementChar)
}

func (p *Preview) addObject(path string, object json.RawMessage) {
	var members []rawjson.Member // with any repeated key, which rawjson.Parse would drop
	for key, value := range rawjson.Members(object) {
		members = append(members, rawjson.Member{Key: key, Value: value})
	}
	if path != "" {
		path += "."
	}
	older, newer, paired := findPair(members)
	for i, member := range members {
		switch {
		case paired && i == older:
			label := path + keyName(member.Key) + " (-) → " + keyName(members[newer].Key) + " (+)"
			p.addDiff(label, rawjson.Text(member.Value), rawjson.Text(members[newer].Value))
		case paired && i == newer:
		default:
			p.addValue(path+keyName(member.Key), member.Value)
		}
	}
}

// keyName quotes a key that could be read as a path or as a value.
func keyName(key string) string {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if key == "" || strings.ContainsFunc(key, odd) {
		key = strconv.Quote(key)
	}
	return Spell(key)
}

func (p *Preview) addText(path, text string) {
	if !strings.ContainsAny(text, "\n\"") && p.addInline(path, `"`+text+`"`) {
		return
	}
	text, ended := strings.CutSuffix(text, "\n")
	lines := strings.Split(text, "\n")
	label := path + ": " + count(len(lines), "line")
	if ended {
		label += finalBreak
	}
	p.addLines(label, lines)
}

const finalBreak = ", with a final line break"

func (p *Preview) addJSON(path string, value json.RawMessage) {
	text := string(value)
	if path == "" {
		path = "(arguments)"
	}
	if !p.addInline(path, text) {
		p.addLines(path+": as JSON", strings.Split(text, "\n"))
	}
}

// addInline puts a value beside its name, if there is room.
func (p *Preview) addInline(path, value string) bool {
	if len(value) > 4*p.display.Columns {
		return false
	}
	value = Spell(value)
	if Width(indent+path+": "+value) > p.display.Columns {
		return false
	}
	p.sections = append(p.sections, section{label: []string{indent + p.display.paint(bold, path+":") + " " + value}})
	return true
}

func (p *Preview) addLines(label string, lines []string) {
	var rows []row
	for _, line := range lines {
		rows = append(rows, p.display.lineRows(kept, line, nil)...)
	}
	p.addSection(label, rows)
}

const indent = "  "

func (p *Preview) addSection(label string, rows []row) {
	s := section{rows: rows}
	margin := indent
	for _, part := range Wrap(label, p.display.Columns-marginWidth) {
		s.label = append(s.label, margin+p.display.paint(bold, part))
		margin = indent + "  … "
	}
	p.sections = append(p.sections, s)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
