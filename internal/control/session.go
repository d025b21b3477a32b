package control

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A session is the daemon's end of one connection.
type session struct {
	service  *Service
	scope    Scope     // nil on the daemon's own socket
	entrance *Entrance // likewise
	peer     int       // the client's process, or 0
	noticed  sync.Map  // the notices already given
	// maxMessage is the longest line that it takes, in bytes.
	maxMessage int
	// project is that of its latest request, or nil.
	project atomic.Pointer[string]
	// opened has the variables that connection/open has brought, or is nil.
	opened atomic.Pointer[environ.Environment]
	// mcp is set once the connection is an MCP client's.
	mcp atomic.Pointer[mcpserver.Conn]
}

// Serve answers conn for scope until it closes or ctx ends, and returns when its
// work has stopped. Without a scope it answers only what concerns the whole daemon.
func (sv *Service) Serve(ctx context.Context, conn net.Conn, scope Scope, entrance *Entrance) {
	s := &session{service: sv, scope: scope, entrance: entrance, peer: socket.PeerPID(conn)}
	opts := rpc.Options{Handle: s.answer, Panicked: s.panicked}
	if scope != nil {
		s.maxMessage = cmp.Or(scope.Limits().MessageBytes, wire.MaxMessage)
		opts.MaxMessage = s.maxMessage
		opts.Spill = &rpc.Spill{Dir: sv.State.Path(), Unread: func() int { return sv.unread(scope) }}
	}
	client := rpc.Open(ctx, conn, opts)
	sv.clients.Store(client, s)
	defer sv.clients.Delete(client)
	client.Serve(ctx)
	s.closeMCP()
}

// clientsOf returns a scope's open connections.
func (sv *Service) clientsOf(scope Scope) iter.Seq2[*rpc.Conn, *session] {
	return func(yield func(*rpc.Conn, *session) bool) {
		sv.clients.Range(func(client, its any) bool {
			s := its.(*session)
			return s.scope != scope || yield(client.(*rpc.Conn), s)
		})
	}
}

// Busy reports whether a request for scope is in flight, or its answer is still being sent.
func (sv *Service) Busy(scope Scope) bool {
	for client := range sv.clientsOf(scope) {
		if client.Busy() {
			return true
		}
	}
	return false
}

// BusyProjects returns the folder of each project for which scope is [Service.Busy].
func (sv *Service) BusyProjects(scope Scope) (projects []string) {
	for client, s := range sv.clientsOf(scope) {
		if project := s.project.Load(); project != nil && client.Busy() {
			projects = append(projects, *project)
		}
	}
	return projects
}

// HangUp closes a project's connections to scope, which cancels their work.
func (sv *Service) HangUp(scope Scope, project string) {
	for client, s := range sv.clientsOf(scope) {
		if its := s.project.Load(); its != nil && *its == project {
			client.Close()
		}
	}
}

// unread returns the bytes of memory in which results wait for the clients of scope.
func (sv *Service) unread(scope Scope) (total int) {
	for client := range sv.clientsOf(scope) {
		total += client.Unread()
	}
	return total
}

func (s *session) answer(ctx context.Context, request *rpc.Request) (json.RawMessage, error) {
	if conn := s.mcp.Load(); conn != nil {
		return conn.Handle(ctx, wire.Message{ID: request.ID, Method: request.Method, Params: request.Params})
	}
	result, err := s.dispatch(ctx, request)
	if err != nil {
		return nil, toRPC(err)
	}
	return result, nil
}

func (s *session) panicked(request *rpc.Request, value any, stack []byte) string {
	if s.scope == nil {
		return fmt.Sprintf("mcpbridge has a bug: %v\n%s", value, stack)
	}
	s.scope.Log().Error().Str("method", request.Method).Bytes("stack", stack).Msgf("panic: %v", value)
	return "mcpbridge has a bug; `mcpbridge logs` has the details to report"
}
