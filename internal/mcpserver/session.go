package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// goneAfter is how long a client whose stream has dropped keeps its copies of servers and its subscriptions.
// Clients that are still there open their stream again within seconds.
const goneAfter = 10 * time.Second

// A session is a client on HTTP that lasts from one request to the next.
type session struct {
	client *Client
	life   context.Context
	cancel context.CancelCauseFunc
	work   sync.WaitGroup

	mu       sync.Mutex
	busy     int // requests, streams among them
	lastUsed time.Time
	dropped  bool                               // its stream has, and it has sent nothing since
	stream   context.CancelCauseFunc            // ends the latest
	requests map[string]context.CancelCauseFunc // the client's, by id
	asked    map[string]chan wire.Message       // ours, by id
}

var errSessionEnded = errors.New("the client's session has ended")

func newSession(t *sessionTable, client *Client) *session {
	s := &session{
		client:   client,
		requests: make(map[string]context.CancelCauseFunc),
		asked:    make(map[string]chan wire.Message),
	}
	s.life, s.cancel = context.WithCancelCause(t.life)
	client.rounds = newRounds(s.life)
	s.enter()
	return s
}

func (s *session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(errSessionEnded)
}

// enter counts a request until leave is called, and reports whether the session is still there.
func (s *session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.busy++
	s.dropped = false
	s.work.Add(1)
	return true
}

func (s *session) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy--
	s.lastUsed = time.Now()
	s.work.Done()
}

func (s *session) idleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy > 0 || s.life.Err() != nil {
		return 0
	}
	return time.Since(s.lastUsed)
}

// live returns when the session has ended, and nothing is left of it.
func (s *session) live() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for s.life.Err() == nil {
		select {
		case <-s.life.Done():
		case <-tick.C:
			s.tend()
		}
	}
	s.end() // from here on, no request enters
	s.work.Wait()
	s.client.rounds.running.Wait()
	s.client.release()
}

func (s *session) tend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := time.Since(s.lastUsed)
	switch {
	case s.busy > 0:
	case idle > s.client.scope.Idle():
		s.cancel(errSessionEnded)
	case s.dropped && idle > goneAfter:
		s.dropped = false
		s.client.release()
	}
}

// listen tells the client its news until ctx ends, or it opens another stream.
func (s *session) listen(ctx context.Context, peer Peer) {
	ctx, cancel := either(ctx, s.life)
	defer cancel(nil)
	s.mu.Lock()
	if s.stream != nil {
		s.stream(nil)
	}
	s.stream = cancel
	s.mu.Unlock()

	s.client.listener.run(ctx, peer)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropped = true
}

// begin returns the context of a request, which the client may cancel until finish is called.
func (s *session) begin(ctx context.Context, id json.RawMessage) (_ context.Context, finish func()) {
	ctx, cancel := either(ctx, s.life)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[string(id)] = cancel
	return ctx, func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.requests, string(id))
	}
}

// take takes a notification, or the answer to a question.
func (s *session) take(q *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer := s.asked[string(q.ID)]; answer != nil {
		delete(s.asked, string(q.ID))
		answer <- q.Message
	}
	cancel := s.requests[string(q.params.Get("requestId"))]
	if cancel != nil && q.Method == string(mcp.MethodNotificationCancelled) {
		cancel(rpc.ErrCancelled)
	}
}

// expect returns the id for a question, and where its answer will come until forget is called.
func (s *session) expect() (id json.RawMessage, answer <-chan wire.Message, forget func()) {
	id = rawjson.String(rand.Text())
	coming := make(chan wire.Message, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[string(id)] = coming
	return id, coming, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asked, string(id))
	}
}
