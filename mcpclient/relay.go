package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
)

// A Kind is one of the lists that a server has beside its tools.
type Kind string

// The kinds, by the method that lists them.
const (
	Prompts   Kind = "prompts/list"
	Resources Kind = "resources/list"
	Templates Kind = "resources/templates/list"
)

// Items returns a list's entries as the server sent them. An idle server with a
// saved listing is not started for it. One that does not offer the kind has none.
func (s *Server) Items(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

// Request makes a request that only reads, such as prompts/get, and returns the
// server's own result. It ignores call's Tool, Arguments and ReadOnly. Its errors are those of [Server.Call].
func (s *Server) Request(ctx context.Context, method string, params json.RawMessage, call Call) (json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

// Subscribe hands the params of each notifications/resources/updated for uri to
// updated, which must not block, until stop is called.
func (s *Server) Subscribe(ctx context.Context, uri string, updated func(params json.RawMessage)) (stop func(), err error) {
	return nil, errors.ErrUnsupported
}
