package mcpserver

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A visit is a Handler's stay in one life of its scope. When that closes, so do all sessions.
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

// mostSessions bounds the sessions of all clients.
const mostSessions = 10_000

// enter returns the visit, whose work counts the request until Done is called.
func (h *Handler) enter(ctx context.Context) (*visit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current == nil || h.current.life.Err() != nil {
		scope, life, leave, err := h.enterScope(ctx)
		if err != nil {
			return nil, err
		}
		v := &visit{scope: scope, life: life, rounds: newRounds(life), sessions: make(map[sessionKey]*session)}
		h.current = v
		context.AfterFunc(life, func() {
			h.mu.Lock()   // from here on, no request enters
			h.mu.Unlock() //nolint:staticcheck // it is a barrier
			v.work.Wait()
			v.rounds.running.Wait()
			leave()
		})
	}
	h.current.work.Add(1)
	return h.current, nil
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
	if len(v.sessions) >= mostSessions && !v.endIdlest(key.profile) {
		x.refuse(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR, "the bridge has too many sessions; end some, and try again")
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

// endIdlest makes room for a session, at the cost of the same profile's. The caller holds mu.
func (v *visit) endIdlest(profile string) bool {
	var idlest *session
	var longest time.Duration
	for key, s := range v.sessions {
		if idle := s.idleFor(); key.profile == profile && idle > longest {
			idlest = s
			longest = idle
		}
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
