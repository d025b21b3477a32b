// Package terminal shows a run to a person and asks that person questions.
//
// Start with [Screen], which prints events as they come, and [Find], which returns the [Person] to ask.
// Nothing that a model or a server wrote reaches the terminal unescaped.
package terminal

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Screen prints the model's text on stdout, and everything else on stderr.
type Screen struct {
	// Calls shows a line for each call.
	Calls bool
	// Text shows the model's words.
	Text bool
	// Thinking shows the model's thinking even where stderr is no terminal.
	Thinking bool
	// Verbose shows all of each call's input and result, in place of one line.
	Verbose bool

	mu       sync.Mutex
	held     strings.Builder // the text of a turn that may yet start again, where stdout is no terminal
	midLine  *os.File        // has an unfinished line
	answer   *answer         // the text that is being rendered, if any
	live     liveRows
	activity activity
	scripts  map[string]*innerCalls // by the script's id
}

// Watched reports whether a person sees the screen as it changes, and so needs signs of life.
func (s *Screen) Watched() bool { return Is(os.Stderr) || s.Text && Is(os.Stdout) }

// Event shows an event.
func (s *Screen) Event(event tool.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.note(event)
	s.keepTicking()
	switch event.Type {
	case tool.EventText:
		s.text(event.Text)
	case tool.EventWrite:
		s.endText()
	case tool.EventTurn:
		s.printHeld()
		if event.Text != "pause_turn" { // which the next turn completes
			s.endLine()
		}
	case tool.EventThinking:
		if s.Thinking || Is(os.Stderr) { // the model's remarks come as thinking, and explain what it asks to run
			s.stream(os.Stderr, Paint(os.Stderr, Dim, safetext.Block(event.Text)))
		}
	case tool.EventProgress:
		if !decorated(os.Stderr) && !s.Calls {
			s.line(safetext.Line("… " + event.Text))
		}
	case tool.EventResult:
		if s.Calls {
			s.result(event)
		}
	case tool.EventRetry:
		s.held.Reset()
		s.endLine()
		news := fmt.Sprintf("%s; starting this turn again in %.1f s", safetext.Line(event.Text), event.Millis/1000)
		s.line(Paint(os.Stderr, Yellow, news))
	case tool.EventCompact, tool.EventNotice:
		s.line(Paint(os.Stderr, Yellow, "mcpbridge: "+safetext.Line(event.Text)))
	case tool.EventTrace:
		s.line(safetext.Block(event.Text))
	default: // it has changed the activity at most
	}
}

// text streams the model's words to a terminal. Anything else gets them when their turn is whole.
func (s *Screen) text(text string) {
	switch {
	case !s.Text:
	case decorated(os.Stdout):
		s.render(text)
	case Is(os.Stdout):
		s.stream(os.Stdout, safetext.Block(text))
	default:
		s.held.WriteString(text)
	}
}

// endText ends the words that a terminal is showing.
func (s *Screen) endText() {
	if s.answer != nil || s.midLine != nil && Is(s.midLine) {
		s.endLine()
	}
}

func (s *Screen) printHeld() {
	if s.held.Len() > 0 {
		s.stream(os.Stdout, safetext.Block(s.held.String()))
		s.held.Reset()
	}
}

// EndRun prints what there is of a turn that the end of the run cut short.
func (s *Screen) EndRun() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printHeld()
	s.endLine()
}

func (s *Screen) stream(to *os.File, text string) {
	if s.midLine != to {
		s.endLine()
	}
	write(to, text)
	s.midLine = to
	if strings.HasSuffix(text, "\n") {
		s.midLine = nil
	}
}

// endLine leaves the cursor at the start of an empty line, below all that is to stay.
func (s *Screen) endLine() {
	s.endAnswer()
	s.live.erase()
	if s.midLine != nil {
		write(s.midLine, "\n")
		s.midLine = nil
	}
}

// line prints on stderr. An answer that is being rendered goes on below it.
func (s *Screen) line(text string) {
	if s.answer == nil {
		s.endLine()
	}
	s.live.erase()
	_, _ = os.Stderr.WriteString(text + "\n")
	if s.answer != nil {
		s.live.draw(os.Stdout, nil, s.answer.draft)
	}
}

// EndRequest ends the spinner and any unfinished line.
func (s *Screen) EndRequest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.waits = nil
	s.endLine()
	for _, inner := range s.scripts { // scripts whose results never came
		s.line(strings.Join(inner.summary(), "\n"))
	}
	s.scripts = nil
}
