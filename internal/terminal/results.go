package terminal

import (
	"fmt"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	callIndent = "  "
	// Of a script's calls, so many that succeeded are listed, and so many that failed.
	listedInnerCalls = 5
)

// innerCalls are the calls of a script, kept to be shown under it when it ends.
type innerCalls struct {
	lines             []string
	succeeded, failed int
	unlisted          int
}

func (c *innerCalls) summary() []string {
	if c.unlisted == 0 {
		return c.lines
	}
	rest := fmt.Sprintf("… and %d more (%d calls in all, %d failed)", c.unlisted, c.succeeded+c.failed, c.failed)
	return append(c.lines, callIndent+Paint(os.Stderr, Dim, rest))
}

// result shows a call that has ended.
func (s *Screen) result(event tool.Event) {
	if event.Parent != "" {
		s.keepInner(event)
		return
	}
	lines := s.callLines(event, "")
	if inner := s.scripts[event.ID]; inner != nil {
		lines = append(lines, inner.summary()...)
		delete(s.scripts, event.ID)
	}
	lines = append(lines, s.resultLines(event, callIndent)...)
	s.line(strings.Join(lines, "\n"))
}

func (s *Screen) keepInner(event tool.Event) {
	if s.scripts == nil {
		s.scripts = make(map[string]*innerCalls)
	}
	inner := s.scripts[event.Parent]
	if inner == nil {
		inner = new(innerCalls)
		s.scripts[event.Parent] = inner
	}
	count := &inner.succeeded
	if event.IsError {
		count = &inner.failed
	}
	*count++
	if *count > listedInnerCalls && !s.Verbose {
		inner.unlisted++
		return
	}
	inner.lines = append(inner.lines, s.callLines(event, callIndent)...)
	if event.IsError || s.Verbose {
		inner.lines = append(inner.lines, s.resultLines(event, callIndent+callIndent)...)
	}
}

// callLines name the tool, its input and its time.
func (s *Screen) callLines(event tool.Event, indent string) []string {
	mark := Paint(os.Stderr, Green, "✓")
	if event.IsError {
		mark = Paint(os.Stderr, Red, "✗")
	}
	name := safetext.Line(safetext.Cut(event.Tool, 80))
	head := indent + mark + " " + name + " "
	took := Millis(event.Millis)
	if s.Verbose {
		input := quoteLines(string(rawjson.Indent(event.Input)), indent+callIndent)
		return append([]string{head + Paint(os.Stderr, Dim, took)}, input...)
	}
	room := 60
	if width := Width(os.Stderr); width > 0 {
		room = width - columns.Width(indent+"✓ "+name+"  "+took)
	}
	input := columns.Cut(safetext.Line(safetext.Cut(string(event.Input), 400)), room)
	return []string{head + Paint(os.Stderr, Dim, input+" "+took)}
}

// resultLines give an error's words, and on a terminal the start of any other result.
func (s *Screen) resultLines(event tool.Event, indent string) []string {
	if s.Verbose {
		return quoteLines(event.Text, indent+"│ ")
	}
	text := safetext.Line(safetext.Cut(event.Text, 400))
	switch {
	case event.IsError:
		return []string{indent + text}
	case text == "" || !Is(os.Stderr):
		return nil
	}
	width, _ := screenSize(os.Stderr)
	return []string{indent + Paint(os.Stderr, Dim, columns.Cut("└ "+text, width-len(indent)))}
}

// quoteLines returns all of text, with a margin that keeps it from passing for a line of ours.
func quoteLines(text, margin string) []string {
	var lines []string
	for line := range strings.Lines(safetext.Block(text)) {
		lines = append(lines, Paint(os.Stderr, Dim, margin)+strings.TrimSuffix(line, "\n"))
	}
	return lines
}
