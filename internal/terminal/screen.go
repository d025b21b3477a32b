// Package terminal shows a run to a person and asks that person questions.
// Nothing that a model or a server wrote reaches the terminal unescaped.
package terminal

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Is reports whether file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Width returns the columns of a terminal, or 0 for another file.
func Width(file *os.File) int {
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// A Style is a colour or a weight.
type Style string

// The styles in use.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

func decorated(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && Is(file)
}

// Paint styles text if file is a terminal that wants colour.
func Paint(file *os.File, style Style, text string) string {
	if !decorated(file) {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// A Screen prints the model's text on stdout, and everything else on stderr.
type Screen struct {
	// Calls shows a line for each call, and Text the model's words.
	Calls, Text bool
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
		if s.Thinking || s.Text && Is(os.Stderr) {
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

// Millis words a duration.
func Millis(ms float64) string {
	switch {
	case ms >= 1000:
		return fmt.Sprintf("%.1f s", ms/1000)
	case ms >= 10:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f ms", ms)
}

func (s *Screen) stream(to *os.File, text string) {
	if s.midLine != to {
		s.endLine()
	}
	_, _ = to.WriteString(text)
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
		_, _ = s.midLine.WriteString("\n")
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

// Settle ends the spinner and any unfinished line.
func (s *Screen) Settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.waits = nil
	s.endLine()
	for _, inner := range s.scripts { // whose own ends were never told
		s.line(strings.Join(inner.summary(), "\n"))
	}
	s.scripts = nil
}

// Summary words a run's turns, tokens and cost.
func Summary(r *agent.Result) string {
	cost, turns := "cost unknown", "turns"
	if r.Cost != nil {
		cost = fmt.Sprintf("about $%.4f", *r.Cost)
	}
	if r.Turns == 1 {
		turns = "turn"
	}
	return fmt.Sprintf("%d %s · %d tokens in (cache: %d read, %d written) · %d out · %s",
		r.Turns, turns, r.Usage.Prompt(), r.Usage.CacheRead, r.Usage.CacheWrite, r.Usage.Output, cost)
}
