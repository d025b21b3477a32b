// Package markdown lays Markdown out for a terminal while it is still being written.
//
// Start with [Stream]. The only control characters in its rows are their styles, and tabs in code.
package markdown

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// window bounds the source that is parsed again for each piece of text, so that time grows linearly.
const window = 4096

// A Stream turns pieces of a text into final rows, which are printed once, and a draft of what follows them.
// The final rows depend on whole lines alone, and so not on where the text was split.
type Stream struct {
	// Width is the screen's, in columns. It may change between calls.
	Width int

	line    []byte // as much as there is of the last line
	open    []byte // the whole lines that are not final yet
	parseAt int    // the length of open at which to look at it again
	place   place
}

// Write takes more of the text, and returns the rows that have become final.
func (s *Stream) Write(text string) []string {
	var rows []row
	for piece := range strings.Lines(text) {
		s.line = append(s.line, piece...)
		if !strings.HasSuffix(piece, "\n") {
			break
		}
		s.takeLine()
		if len(s.open) >= s.parseAt {
			rows = append(rows, s.takeFinal()...)
		}
	}
	return paint(rows)
}

// End returns the remaining rows, and makes the stream ready for another text.
func (s *Stream) End() []string {
	s.takeLine()
	rows := s.place.layOut(s.open, parts(s.open), s.Width)
	*s = Stream{Width: s.Width}
	return paint(rows)
}

// Draft returns the last rows, at most height, of the text that is not final. Each fits the width.
func (s *Stream) Draft(height int) []string {
	source := slices.Concat(tail(s.open), []byte(safetext.Block(string(tail(s.line)))))
	place := s.place
	var rows []row
	for _, r := range place.layOut(source, parts(source), s.Width) {
		rows = append(rows, fold(r, s.Width)...)
	}
	return paint(rows[max(len(rows)-height, 0):])
}

// tail returns source, or if that is long its end. That comes after the first two lines, which may head a table.
func tail(source []byte) []byte {
	if len(source) <= window {
		return source
	}
	// The cut moves in steps, so that the draft is not wrapped anew for every word.
	const step = window / 4
	cut := safetext.RuneStart(source, (len(source)-window)/step*step+step)
	end := source[cut:]
	if _, lines, _ := bytes.Cut(end, []byte("\n")); len(lines) > 0 {
		end = lines
	}
	lines := bytes.SplitAfterN(source[:cut][:min(cut, step)], []byte("\n"), 3)
	return slices.Concat(bytes.Join(lines[:len(lines)-1], nil), end)
}

func (s *Stream) takeLine() {
	s.open = append(s.open, safetext.Block(string(s.line))...)
	s.line = s.line[:0]
}

// takeFinal takes out of the open lines those that no later line can change.
func (s *Stream) takeFinal() []row {
	var rows []row
	found := parts(s.open)
	switch {
	case len(found) > 1:
		last := len(found) - 1
		rows = s.place.layOut(s.open, found[:last], s.Width)
		s.place.spaced = followsBlank(s.open, found[last])
		s.open = s.open[lineStart(s.open, found[last]):]
	case len(found) == 1 && isUnclosedCode(s.open, found[0]):
		rows = s.place.layOut(s.open, found, s.Width)
		rows = rows[:len(rows)-1] // without the closing fence
		s.place.inCode = true
		fence := s.open[lineStart(s.open, found[0]):]
		s.open = bytes.Clone(fence[:bytes.IndexByte(fence, '\n')+1]) // the rows still point into the old bytes
	}
	s.parseAt = 0
	if len(s.open) > window {
		s.parseAt = len(s.open) + len(s.open)/8
	}
	return rows
}

// isUnclosedCode reports whether node is fenced code whose text goes on to the end of source.
func isUnclosedCode(source []byte, node ast.Node) bool {
	code, ok := node.(*ast.CodeBlock)
	if !ok || code.CodeBlockKind != ast.CodeBlockKindFenced {
		return false
	}
	lines := code.Value.Segments()
	return len(lines) > 0 && lines[len(lines)-1].Stop == len(source)
}
