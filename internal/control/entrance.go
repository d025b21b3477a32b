package control

import (
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/internal/environ"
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
	given := s.entrance.Environment.Load()
	if params.Env == nil {
		return given
	}
	return given.With(params.Env)
}
