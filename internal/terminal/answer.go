package terminal

import (
	"os"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/markdown"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An answer is a text that is rendered as it comes.
type answer struct {
	stream markdown.Stream
	draft  []string
	stale  bool      // text has come since the draft was made
	due    time.Time // before which no new draft is made, unless rows become final
}

// Markdown shows a finished text on stdout as an answer is shown, and ends its line.
func (s *Screen) Markdown(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	if decorated(os.Stdout) {
		s.render(text)
	} else if text != "" {
		s.stream(os.Stdout, safetext.Block(text))
	}
	s.endLine()
}

// render adds text to the answer. The draft stays shorter than the screen, since
// a row that has scrolled off cannot be taken back.
func (s *Screen) render(text string) {
	if s.answer == nil {
		s.endLine()
		s.answer = new(answer)
	}
	s.answer.stream.Width, _ = screenSize(os.Stdout)
	final := s.answer.stream.Write(text)
	s.answer.stale = true
	if len(final) > 0 || time.Now().After(s.answer.due) {
		s.live.draw(os.Stdout, final, s.answer.currentDraft())
	}
}

// currentDraft makes the draft anew if need be. A costly one, as of a long table, is followed by a rest,
// so that drafts do not hold up a text that comes fast.
func (a *answer) currentDraft() []string {
	const cheap, restFactor = 200 * time.Microsecond, 10
	if a.stale {
		began := time.Now()
		_, height := screenSize(os.Stdout)
		a.draft = a.stream.Draft(max(height-2, 1))
		a.stale = false
		a.due = time.Now().Add(restFactor * (time.Since(began) - cheap))
	}
	return a.draft
}

func (s *Screen) endAnswer() {
	if s.answer != nil {
		s.live.draw(os.Stdout, s.answer.stream.End(), nil)
		s.answer = nil
	}
}
