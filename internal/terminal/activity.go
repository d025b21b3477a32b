package terminal

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	tickEvery = 100 * time.Millisecond
	// longWait is how long a wait lasts before its time is shown, or a plain terminal is told of it.
	longWait = 2 * time.Second
	// namedWaits is how many waits the spinner names.
	namedWaits = 3
)

var spinnerFrames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A wait is something that the request is waiting for: the model, a server or a call.
type wait struct {
	key      string
	label    string
	progress string
	since    time.Time
	calls    int  // those that a script has made
	told     bool // a plain terminal has had its line
}

// activity is what the request is waiting for.
type activity struct {
	waits  []*wait
	ticker *time.Timer
	frame  int
}

// note follows an event.
func (a *activity) note(event tool.Event) {
	const model = "model"
	call, server := "call "+event.ID, "server "+event.Text
	switch event.Type {
	case tool.EventWait, tool.EventText:
		a.begin(model, "waiting for the model")
	case tool.EventThink:
		a.begin(model, "thinking")
	case tool.EventWrite:
		a.begin(model, "writing a call to "+event.Tool)
	case tool.EventRetry:
		a.begin(model, "waiting to try again")
	case tool.EventTurn:
		a.end(model)
	case tool.EventStarting:
		a.begin(server, "starting "+event.Text)
	case tool.EventStarted:
		a.end(server)
	case tool.EventCall:
		if event.Parent == "" {
			a.begin(call, event.Tool)
		}
	case tool.EventProgress:
		if w := a.find(call); w != nil {
			w.progress = event.Text
		}
	case tool.EventResult:
		a.end(call)
		if script := a.find("call " + event.Parent); script != nil && event.Parent != "" {
			script.calls++
			script.progress = fmt.Sprintf("after call %d, %s", script.calls, event.Tool)
		}
	default:
	}
}

func (a *activity) begin(key, label string) {
	a.end(key)
	a.waits = append(a.waits, &wait{key: key, label: label, since: time.Now()})
}

func (a *activity) end(key string) {
	a.waits = slices.DeleteFunc(a.waits, func(w *wait) bool { return w.key == key })
}

func (a *activity) find(key string) *wait {
	if at := slices.IndexFunc(a.waits, func(w *wait) bool { return w.key == key }); at >= 0 {
		return a.waits[at]
	}
	return nil
}

// elapsed returns how long the oldest wait has lasted.
func (a *activity) elapsed() time.Duration { return time.Since(a.waits[0].since) }

// spinner returns the next frame of the row that names the waits.
func (a *activity) spinner(width int) string {
	var names []string
	for _, w := range a.waits[:min(len(a.waits), namedWaits)] {
		names = append(names, strings.TrimSpace(w.label+" "+w.progress))
	}
	suffix := ""
	if more := len(a.waits) - namedWaits; more > 0 {
		suffix = fmt.Sprintf(" and %d more", more)
	}
	if elapsed := a.elapsed(); elapsed >= longWait {
		suffix += fmt.Sprintf(" · %d s", int(elapsed.Seconds()))
	}
	a.frame = (a.frame + 1) % len(spinnerFrames)
	text := columns.Cut(safetext.Line(strings.Join(names, ", ")), width-3-columns.Width(suffix))
	return fmt.Sprintf("%c %s%s", spinnerFrames[a.frame], text, suffix)
}

// keepTicking has the screen show signs of life for as long as something is waited for.
func (s *Screen) keepTicking() {
	if s.activity.ticker == nil && len(s.activity.waits) > 0 && Is(os.Stderr) {
		s.activity.ticker = time.AfterFunc(tickEvery, s.tick)
	}
}

func (s *Screen) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.ticker = nil
	s.keepTicking()
	switch {
	case s.midLine != nil: // the words that are streaming are sign enough
	case !decorated(os.Stderr):
		s.tellLongWaits()
	case s.answer != nil:
		rows := slices.Clip(s.answer.currentDraft())
		if len(s.activity.waits) > 0 && s.activity.elapsed() >= longWait {
			rows = append(rows, s.spinnerRow())
		}
		if !slices.Equal(rows, s.live.rows) {
			s.live.draw(os.Stdout, nil, rows)
		}
	case len(s.activity.waits) == 0:
		s.live.erase()
	default:
		s.live.draw(os.Stderr, nil, []string{s.spinnerRow()})
	}
}

func (s *Screen) spinnerRow() string {
	width, _ := screenSize(os.Stderr)
	return s.activity.spinner(width)
}

// tellLongWaits gives each long wait one line, on a terminal that takes no escape sequences.
func (s *Screen) tellLongWaits() {
	for _, w := range s.activity.waits {
		if !w.told && time.Since(w.since) >= longWait {
			w.told = true
			s.line(safetext.Line("… " + w.label))
		}
	}
}
