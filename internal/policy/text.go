package policy

import (
	"slices"
	"strings"
)

// A textPattern has the pieces of text between its wildcards.
type textPattern struct {
	pieces []string
	number string // what it is as a number, or ""
}

func parseText(written string) textPattern {
	p := textPattern{number: plainNumber(written)}
	for star := indexUnescaped(written, "*"); star >= 0; star = indexUnescaped(written, "*") {
		p.pieces = append(p.pieces, unescape(written[:star]))
		written = written[star+1:]
	}
	p.pieces = append(p.pieces, unescape(written))
	return p
}

func (p textPattern) surely(v *value) bool {
	isPlain := func(run string) bool { return operators(run) == 0 && !climbs(run) }
	return !v.cannotBegin(len(p.pieces[0]), p.begins) && (p.isNumber(v) || p.fits(v.text(), isPlain))
}

func (p textPattern) maybe(v *value) bool {
	if v.cannotBegin(len(p.pieces[0]), p.begins) {
		return false
	}
	return p.isBoolean(v) || p.isNumber(v) || p.fits(v.text(), anyRun) || p.fits(v.trimmed(), anyRun)
}

func (p textPattern) begins(text string) bool { return strings.HasPrefix(text, p.pieces[0]) }

func (p textPattern) isNumber(v *value) bool { return v.number && v.text() == p.number }

func (p textPattern) isBoolean(v *value) bool {
	return (v.text() == "true" || v.text() == "false") && len(p.pieces) == 1 && strings.EqualFold(v.text(), p.pieces[0])
}

func anyRun(string) bool { return true }

// fits reports whether text has the pieces in order, and each run between them is one that a wildcard covers.
func (p textPattern) fits(text string, covers func(run string) bool) bool {
	rest, begins := strings.CutPrefix(text, p.pieces[0])
	if !begins || len(p.pieces) == 1 {
		return begins && rest == ""
	}
	rest, ends := strings.CutSuffix(rest, p.pieces[len(p.pieces)-1])
	if !ends {
		return false
	}
	for _, piece := range p.pieces[1 : len(p.pieces)-1] {
		run, after, found := strings.Cut(rest, piece)
		if !found || !covers(run) {
			return false
		}
		rest = after
	}
	return covers(rest)
}

var shellOperators = []string{";", "&", "|", "<", ">", "`", "$(", "\n", "\r"}

// operators counts those of a shell in text.
func operators(text string) (count int) {
	for _, operator := range shellOperators {
		count += strings.Count(text, operator)
	}
	return count
}

// smuggles reports whether a value may be a command line, with more operators than its pattern has.
func smuggles(value, pattern string) bool {
	return strings.ContainsAny(value, " \t\n\r") && operators(value) > operators(pattern)
}

// climbs reports whether text has ".." as a segment of a path.
func climbs(text string) bool {
	separates := func(r rune) bool { return strings.ContainsRune("/\\ \t=;\"'", r) }
	return strings.Contains(text, "..") && slices.Contains(strings.FieldsFunc(text, separates), "..")
}
