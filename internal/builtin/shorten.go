package builtin

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// A Shortener stores the long results of one request.
type Shortener struct {
	results *Results
	caller  *tool.Caller

	mu       sync.Mutex
	inMemory bool
	ids      []string // of all that it has kept, in order
}

// Shortener returns one for c's request.
func (r *Results) Shortener(c *tool.Caller) *Shortener { return &Shortener{results: r, caller: c} }

// KeepInMemory keeps later results off the store.
func (s *Shortener) KeepInMemory() { s.inMemory = true }

// Count returns how many results it has kept.
func (s *Shortener) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ids)
}

// ForgetAfter removes the results that came after so many.
func (s *Shortener) ForgetAfter(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	later := s.ids[count:]
	s.ids = s.ids[:count]
	if len(later) == 0 {
		return
	}
	s.results.memory.forget(later)
	if store, ok := s.results.store.(interface{ Remove(id string) error }); ok && !s.inMemory {
		for _, id := range later {
			_ = store.Remove(id) // else it expires
		}
	}
}

// Shorten stores the text of a call's result, and returns its start and end
// with the way to the rest, in about so many bytes.
func (s *Shortener) Shorten(from Origin, text string, bytes int) string {
	id := rand.Text()
	from.Version = 1
	from.Profile = s.caller.Profile
	head := string(rawjson.Marshal(from)) + "\n"
	s.keep(id, head, text)
	room := roomIn(bytes)
	start := safetext.RuneStart(text, room*3/4)
	end := safetext.RuneStart(text, len(text)-room/4)
	note := fmt.Sprintf("[Shortened: this result has %d bytes, and %d are left out here. "+
		"Call %s with id %q and offset %d to go on, or with a pattern to search.]",
		len(text), end-start, ReadResultTool, id, start)
	return text[:start] + "\n\n" + note + "\n\n" + text[end:]
}

func (s *Shortener) keep(id, head, text string) {
	s.mu.Lock()
	s.ids = append(s.ids, id)
	s.mu.Unlock()
	if store := s.results.store; store != nil && !s.inMemory {
		err := store.Put(id, io.MultiReader(strings.NewReader(head), strings.NewReader(text)))
		if err == nil {
			return
		}
		s.caller.Notify("a long result is kept in memory only: " + err.Error())
	}
	s.results.memory.put(id, head+text)
}
