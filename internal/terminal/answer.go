package terminal

import (
	"os"

	"github.com/mcpbridge/mcpbridge/internal/markdown"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An answer is a text that is rendered as it comes.
type answer struct {
	stream markdown.Stream
	draft  []string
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
	width, height := screenSize(os.Stdout)
	s.answer.stream.Width = width
	final := s.answer.stream.Write(text)
	s.answer.draft = s.answer.stream.Draft(max(height-2, 1))
	s.live.draw(os.Stdout, final, s.answer.draft)
}

func (s *Screen) endAnswer() {
	if s.answer != nil {
		s.live.draw(os.Stdout, s.answer.stream.End(), nil)
		s.answer = nil
	}
}
