package control

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Entrance is one socket of a scope. A client that brings no variables has those of its entrance.
type Entrance struct {
	Path        string
	Environment atomic.Pointer[environ.Environment]
}

// environment returns the one Environment of a request.
func (s *session) environment(params *Common) *environ.Environment {
	if client := params.Client; client != nil {
		return &environ.Environment{Variables: params.Env, Umask: client.Umask, Project: client.Project}
	}
	given := cmp.Or(s.opened.Load(), s.entrance.Environment.Load())
	if params.Env == nil {
		return given
	}
	return given.With(params.Env)
}

// openConnection checks a program's profile and rules, and keeps its variables for the connection's further requests.
// The present notices count as given, since the command that printed the socket's path has shown them.
func (s *session) openConnection(ctx context.Context, c *tool.Caller, _ *Common) (json.RawMessage, error) {
	if c.Servers != nil && len(c.Servers) == 0 { // a filter that left nothing must not lift the restriction
		return nil, tool.Usagef(`"servers" is empty; name one, or leave it out to have them all`)
	}
	gate := s.scope.Router().Gate
	if err := gate.CheckServers(c); err != nil {
		return nil, err
	}
	if err := gate.CheckDeny(ctx, c); err != nil {
		return nil, err
	}
	for _, notice := range s.scope.Notices() {
		s.noticed.Store(notice, true)
	}
	s.opened.Store(c.Environment)
	return rawjson.Marshal(Opened{MaxMessage: s.maxMessage}), nil
}
