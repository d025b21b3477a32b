package mcpserver

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A sessionTable holds a Handler's sessions for as long as its scope is open. `mcpbridge stop` can close
// the scope while the endpoint goes on. That ends the sessions, and the next request begins a new table.
type sessionTable struct {
	scope  Scope
	life   context.Context
	rounds *rounds
	work   sync.WaitGroup

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// A sessionKey has the id that the bridge gave a client, or the name that the client gave itself.
type sessionKey struct {
	address
	id, name string
}

// mostSessions bounds the sessions of one token.
const mostSessions = 10_000

// enter returns the table, whose work counts the request until Done is called. It opens the scope if that has closed.
func (h *Handler) enter(ctx context.Context) (*sessionTable, error) {
	if t := h.current.Load(); t.enter() {
		return t, nil
	}
	h.opening.Lock()
	defer h.opening.Unlock()
	if t := h.current.Load(); t.enter() {
		return t, nil
	}
	scope, life, leave, err := h.enterScope(ctx) // it may wait for the last table to leave
	if err != nil {
		return nil, err
	}
	t := &sessionTable{scope: scope, life: life, rounds: newRounds(life), sessions: make(map[sessionKey]*session)}
	t.work.Add(1)
	h.current.Store(t)
	context.AfterFunc(life, func() {
		t.wait()
		leave()
	})
	return t, nil
}

// enter counts a request in work, and reports whether the table is still there. t may be nil.
func (t *sessionTable) enter() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() != nil {
		return false
	}
	t.work.Add(1)
	return true
}

// wait returns when nothing is left of a table whose life has ended.
func (t *sessionTable) wait() {
	t.mu.Lock()
	clear(t.sessions) // from here on, no request enters
	t.mu.Unlock()
	t.work.Wait()
	t.rounds.running.Wait()
}

func (t *sessionTable) newClient(to address) *Client {
	client := newClient(t.scope, to.view, tool.Caller{Profile: to.profile}, tool.Model, t.rounds)
	client.remedy = "add %s to permissions.allow in the bridge's config"
	return client
}

// find returns a session, which must be left, or nil.
func (t *sessionTable) find(key sessionKey) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[key]
	if s == nil || !s.enter() {
		return nil
	}
	return s
}

// open is find, but makes the session if there is none. If it cannot, it answers the request.
func (t *sessionTable) open(x *exchange, key sessionKey) *session {
	client := t.newClient(key.address)
	if !x.admits(client) {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[key]; s != nil && s.enter() {
		return s
	}
	if len(t.sessions) >= mostSessions && !t.makeRoom(key.profile) {
		x.refuse(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR,
			"this token has too many sessions; end some, and try again")
		return nil
	}
	client.remember(nil)
	s := newSession(t, client)
	t.sessions[key] = s
	t.work.Go(func() {
		s.live()
		t.forget(key, s)
	})
	return s
}

// makeRoom ends a profile's idlest session if it has too many, and reports whether it may have another.
// The caller holds mu.
func (t *sessionTable) makeRoom(profile string) bool {
	var idlest *session
	var longest time.Duration
	count := 0
	for key, s := range t.sessions {
		if key.profile != profile {
			continue
		}
		count++
		if idle := s.idleFor(); idle > longest {
			idlest = s
			longest = idle
		}
	}
	if count < mostSessions {
		return true
	}
	if idlest != nil {
		idlest.end()
	}
	return idlest != nil
}

func (t *sessionTable) forget(key sessionKey, s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions[key] == s {
		delete(t.sessions, key)
	}
}
