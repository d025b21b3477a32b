package terminal

import (
	"os"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Markdown shows a finished text on stdout as an answer is shown, and ends its line.
func (s *Screen) Markdown(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLine()
	s.stream(os.Stdout, safetext.Block(text))
	s.endLine()
}
