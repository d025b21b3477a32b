// Package terminal shows a run to a person and asks that person questions.
// Nothing that a model or a server wrote reaches the terminal unescaped.
package terminal

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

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
	// Verbose shows all of each result, in place of one line.
	Verbose bool

	mu      sync.Mutex
	held    strings.Builder // the text of a turn that may yet start again, where stdout is no terminal
	midLine *os.File        // has an unfinished line
	running []tool.Event
	spinner *time.Timer
	drawn   bool
	frame   int
}

// Event shows an event.
func (s *Screen) Event(event tool.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.running, func(e tool.Event) bool { return e.ID == event.ID })
	switch event.Type {
	case tool.EventText:
		s.text(event.Text)
	case tool.EventTurn:
		s.printHeld()
		if event.Text != "pause_turn" { // which the next turn completes
			s.endLine()
		}
	case tool.EventThinking:
		if s.Thinking || s.Text && Is(os.Stderr) {
			s.stream(os.Stderr, Paint(os.Stderr, Dim, safetext.Block(event.Text)))
		}
	case tool.EventCall:
		s.running = append(s.running, event)
		if s.spinner == nil && decorated(os.Stderr) {
			s.spinner = time.AfterFunc(spinEvery, s.spin)
		}
	case tool.EventProgress:
		if at >= 0 {
			s.running[at].Text = event.Text
		}
		if !decorated(os.Stderr) && !s.Calls {
			s.line(safetext.Line("… " + event.Text))
		}
	case tool.EventResult:
		if at >= 0 {
			s.running = slices.Delete(s.running, at, at+1)
		}
		if s.Calls {
			s.line(callLine(event))
		}
	case tool.EventRetry:
		s.held.Reset()
		s.line(Paint(os.Stderr, Yellow, fmt.Sprintf("%s; starting this turn again in %.1f s", safetext.Line(event.Text), event.Millis/1000)))
	case tool.EventCompact, tool.EventNotice:
		s.line(Paint(os.Stderr, Yellow, "mcpbridge: "+safetext.Line(event.Text)))
	}
}

// text streams the model's words to a terminal. Anything else gets them when their turn is whole.
func (s *Screen) text(text string) {
	switch {
	case !s.Text:
	case Is(os.Stdout):
		s.stream(os.Stdout, safetext.Block(text))
	default:
		s.held.WriteString(text)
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

func callLine(event tool.Event) string {
	mark, failure := Paint(os.Stderr, Green, "✓"), ""
	if event.IsError {
		mark, failure = Paint(os.Stderr, Red, "✗"), "\n  "+safetext.Line(safetext.Cut(event.Text, 400))
	}
	input := safetext.Cut(string(event.Input[:min(len(event.Input), 400)]), 60)
	return fmt.Sprintf("%s %s %s%s", mark, safetext.Line(safetext.Cut(event.Tool, 80)),
		Paint(os.Stderr, Dim, safetext.Line(input)+" "+Millis(event.Millis)), failure)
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
	if s.erase(); s.midLine != to {
		s.endLine()
	}
	_, _ = to.WriteString(text)
	if s.midLine = to; strings.HasSuffix(text, "\n") {
		s.midLine = nil
	}
}

func (s *Screen) endLine() {
	if s.erase(); s.midLine != nil {
		_, _ = s.midLine.WriteString("\n")
		s.midLine = nil
	}
}

func (s *Screen) line(text string) {
	s.endLine()
	_, _ = os.Stderr.WriteString(text + "\n")
}

const spinEvery = 100 * time.Millisecond

func (s *Screen) spin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.erase(); len(s.running) == 0 {
		s.spinner = nil
		return
	}
	s.endLine()
	var names []string
	for _, event := range s.running {
		names = append(names, strings.TrimSpace(event.Tool+" "+event.Text))
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	s.frame, s.drawn = (s.frame+1)%len(frames), true
	// Line wrap is off while it is drawn, or it could not be erased.
	text := safetext.Cut(safetext.Line(strings.Join(names, ", ")), max(cmp.Or(Width(os.Stderr), 80)-3, 10))
	_, _ = fmt.Fprintf(os.Stderr, "\x1b[?7l%c %s\x1b[?7h", frames[s.frame], text)
	s.spinner.Reset(spinEvery)
}

func (s *Screen) erase() {
	if s.drawn {
		_, _ = os.Stderr.WriteString("\r\x1b[K")
		s.drawn = false
	}
}

// Settle ends the spinner and any unfinished line.
func (s *Screen) Settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = nil
	s.endLine()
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
