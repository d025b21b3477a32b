package messages

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// An eventStream writes server-sent events, and pings while there are none. After a failed write it sends no more.
type eventStream struct {
	w http.ResponseWriter

	mu        sync.Mutex // over w, once pings have begun
	pings     *time.Timer
	unflushed bool
	err       error
}

const pingEvery = 500 * time.Millisecond

func (s *eventStream) startPings() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pings = time.AfterFunc(pingEvery, s.ping)
}

// ping keeps proxies and idle timers content while tools run.
func (s *eventStream) ping() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pings != nil && s.err == nil {
		_, _ = io.WriteString(s.w, "event: ping\ndata: {\"type\":\"ping\"}\n\n")
		s.err = http.NewResponseController(s.w).Flush()
		s.pings.Reset(10 * pingEvery)
	}
}

func (s *eventStream) stopPings() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pings != nil {
		s.pings.Stop()
		s.pings = nil
	}
}

func (s *eventStream) send(kind string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	head := "event: " + safetext.Line(kind) + "\ndata: "
	_, s.err = s.w.Write(slices.Concat([]byte(head), wire.OneLine(data), []byte("\n\n")))
	s.unflushed = true
}

// flush puts the next ping off only if there was something to send, so pings go on while blocks are held.
func (s *eventStream) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || !s.unflushed {
		return s.err
	}
	s.unflushed = false
	s.err = http.NewResponseController(s.w).Flush()
	if s.pings != nil {
		s.pings.Reset(pingEvery)
	}
	return s.err
}
