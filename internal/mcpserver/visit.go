package mcpserver

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A visit holds a Handler's sessions for as long as its scope is open. `mcpbridge stop` can close
// the scope while the endpoint goes on. That ends the sessions, and the next request begins a new visit.
type visit struct {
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

// enter returns the visit, whose work counts the request until Done is called. It opens the scope if that has closed.
func (h *Handler) enter(ctx context.Context) (*visit, error) {
	if v := h.current.Load(); v.enter() {
		return v, nil
	}
	h.opening.Lock()
	defer h.opening.Unlock()
	if v := h.current.Load(); v.enter() {
		return v, nil
	}
	scope, life, leave, err := h.enterScope(ctx) // it may wait for the last visit to leave
	if err != nil {
		return nil, err
	}
	v := &visit{scope: scope, life: life, rounds: newRounds(life), sessions: make(map[sessionKey]*session)}
	v.work.Add(1)
	h.current.Store(v)
	context.AfterFunc(life, func() {
		v.wait()
		leave()
	})
	return v, nil
}

// enter counts a request in work, and reports whether the visit is still there. v may be nil.
func (v *visit) enter() bool {
	if v == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.life.Err() != nil {
		return false
	}
	v.work.Add(1)
	return true
}

// wait returns when nothing is left of a visit whose life has ended.
func (v *visit) wait() {
	v.mu.Lock()
	clear(v.sessions) // from here on, no request enters
	v.mu.Unlock()
	v.work.Wait()
	v.rounds.running.Wait()
}

func (v *visit) newClient(to address) *Client {
	client := newClient(v.scope, to.view, tool.Caller{Profile: to.profile}, tool.Model, v.rounds)
	client.remedy = "add %s to permissions.allow in the bridge's config"
	return client
}

// find returns a session, which must be left, or nil.
func (v *visit) find(key sessionKey) *session {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.sessions[key]
	if s == nil || !s.enter() {
		return nil
	}
	return s
}

// open is find, but makes the session if there is none. If it cannot, it answers the request.
func (v *visit) open(x *exchange, key sessionKey) *session {
	client := v.newClient(key.address)
	if !x.admits(client) {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if s := v.sessions[key]; s != nil && s.enter() {
		return s
	}
	if len(v.sessions) >= mostSessions && !v.makeRoom(key.profile) {
		x.refuse(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR,
			"this token has too many sessions; end some, and try again")
		return nil
	}
	client.remember(nil)
	s := newSession(v, client)
	v.sessions[key] = s
	v.work.Go(func() {
		s.live()
		v.forget(key, s)
	})
	return s
}

// makeRoom ends a profile's idlest session if it has too many, and reports whether it may have another.
// The caller holds mu.
func (v *visit) makeRoom(profile string) bool {
	var idlest *session
	var longest time.Duration
	count := 0
	for key, s := range v.sessions {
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

func (v *visit) forget(key sessionKey, s *session) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.sessions[key] == s {
		delete(v.sessions, key)
	}
}
