package control

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A session is the daemon's end of one connection.
type session struct {
	service *Service
	scope   Scope    // nil on the daemon's own socket
	noticed sync.Map // the notices already given
	// mcp is set once the connection is an MCP client's.
	mcp atomic.Pointer[mcpserver.Conn]
}

// Serve answers conn for scope until it closes or ctx ends, and returns when its
// work has stopped. Without a scope it answers only what concerns the whole daemon.
func (sv *Service) Serve(ctx context.Context, conn net.Conn, scope Scope) {
	s := &session{service: sv, scope: scope}
	opts := rpc.Options{Handle: s.answer, Panicked: s.panicked}
	if scope != nil {
		opts.MaxMessage = scope.Limits().MessageBytes
	}
	client := rpc.Open(ctx, conn, opts)
	sv.clients.Store(client, scope)
	defer sv.clients.Delete(client)
	client.Serve(ctx)
	s.closeMCP()
}

// Busy reports whether a request for scope is in flight, or its answer is still being sent.
func (sv *Service) Busy(scope Scope) bool {
	for client, serves := range sv.clients.Range {
		if serves == scope && client.(*rpc.Conn).Busy() {
			return true
		}
	}
	return false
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

// caller builds the Caller of a request, with the questions and events that it asked for.
func (s *session) caller(request *rpc.Request, params *Common) *tool.Caller {
	c := &tool.Caller{
		Via:     "socket",
		Profile: params.Profile,
		Servers: params.Servers,
		Allow:   params.Allow,
		Deny:    params.Deny,
		Env:     params.Env,
		Timeout: params.Timeout.Or(0),
	}
	if params.Client != nil {
		c.Via = "cli"
		c.Inherited = params.Client.Inherited
		c.Activity = params.Events || params.Client.Verbose
	}
	if params.Approve {
		c.Approve = func(ctx context.Context, approval tool.Approval) (tool.Answer, error) {
			var answer tool.Answer
			result, err := s.ask(ctx, request, "run/approve", rawjson.Marshal(approval))
			if err != nil {
				return answer, err
			}
			err = rawjson.Unmarshal(result, &answer)
			return answer, err
		}
	}
	if params.Elicit {
		c.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return s.ask(ctx, request, "run/elicit", rawjson.With(params, "server", rawjson.String(server)))
		}
	}
	allEvents := params.Events || request.Method == "run"
	if allEvents || params.Client != nil {
		c.Events = func(event tool.Event) {
			if params.Client != nil {
				event = shown(event, params)
			}
			if params.Profile != "" && event.Type == tool.EventNotice && slices.Contains(s.scope.Notices(), event.Text) {
				event.Text = noticeFor(params.Profile, event.Text)
			}
			if allEvents || event.Type == tool.EventNotice {
				sendEvent(request, event)
			}
		}
	}
	return c
}

func approvalLimit(scope Scope) time.Duration { return scope.Limits().Approval.Or(10 * time.Minute) }

// ask puts a question to the client that made request.
func (s *session) ask(
	ctx context.Context, request *rpc.Request, method string, params json.RawMessage,
) (json.RawMessage, error) {
	limit := approvalLimit(s.scope)
	unanswered := fmt.Errorf("no one answered within %v (limits.approval)", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, unanswered)
	defer cancel()
	return request.Conn.Call(ctx, method, withRequestID(params, request))
}

func sendEvent(request *rpc.Request, event tool.Event) {
	if event.Type == tool.EventProgress && request.Conn.Behind() {
		return // it would be out of date when it was read
	}
	request.Conn.Notify("run/event", withRequestID(rawjson.Marshal(event), request))
}

// withRequestID names request in params, for a client that has several in flight.
func withRequestID(params json.RawMessage, request *rpc.Request) json.RawMessage {
	if request.ID == nil {
		return params
	}
	return rawjson.With(params, "request", request.ID)
}
