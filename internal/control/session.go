package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// mostRequests bounds the requests in flight on one connection.
const mostRequests = 2048

// A session is the daemon's end of one connection.
type session struct {
	peer
	service *Service
	working sync.WaitGroup

	tasksMu sync.Mutex
	tasks   map[*jsonrpc2.Request]context.CancelCauseFunc
	noticed sync.Map // the notices already given
}

// Serve answers conn until it closes or ctx ends, and returns when its work has stopped.
func (sv *Service) Serve(ctx context.Context, conn net.Conn) {
	s := &session{service: sv, tasks: make(map[*jsonrpc2.Request]context.CancelCauseFunc)}
	s.start(context.WithoutCancel(ctx), conn, sv.Host.Limits().MessageBytes, s.accept, s.finish)
	select {
	case <-s.conn.DisconnectNotify():
	case <-ctx.Done():
	}
	s.tasksMu.Lock()
	for _, cancel := range s.tasks {
		cancel(context.Cause(ctx))
	}
	s.tasks = nil
	s.tasksMu.Unlock()
	s.working.Wait() // each request is answered, if only with the reason
	_ = s.conn.Close()
}

func (s *session) accept(ctx context.Context, request *jsonrpc2.Request) {
	ctx, cancel := context.WithCancelCause(ctx)
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	if s.tasks == nil || len(s.tasks) >= mostRequests && request.Method != "cancel" {
		cancel(nil)
		s.reply(ctx, request, nil, fmt.Errorf("not run: the daemon is stopping, or this connection has %d requests in flight already", mostRequests))
		return
	}
	s.tasks[request] = cancel
	s.stream.out.Gather.Store(len(s.tasks) > 1)
	s.working.Add(1)
	s.service.busy.Add(1)
	s.service.workers.do(func() {
		result, err := s.answer(ctx, request)
		s.reply(ctx, request, result, err)
		s.tasksMu.Lock()
		delete(s.tasks, request)
		s.tasksMu.Unlock()
		cancel(nil)
		s.service.busy.Add(-1)
		s.working.Done()
	})
}

func (s *session) answer(ctx context.Context, request *jsonrpc2.Request) (result json.RawMessage, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			s.service.Log.Error().Str("method", request.Method).Bytes("stack", debug.Stack()).Msgf("panic: %v", bug)
			err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: "mcpbridge has a bug; `mcpbridge logs` has the details to report"}
		}
	}()
	return s.dispatch(ctx, request)
}

// finish keeps a client that has only closed its writing side until it has its answers.
func (s *session) finish() {
	if s.tasksMu.Lock(); len(s.tasks) == 0 && s.stream.out.Backlog() == 0 {
		s.tasksMu.Unlock()
		return
	}
	s.tasksMu.Unlock()
	done := make(chan struct{})
	go func() {
		s.working.Wait()
		_ = s.stream.out.Wait(0)
		close(done)
	}()
	probe := time.NewTicker(50 * time.Millisecond)
	defer probe.Stop()
	for {
		if _, err := s.stream.conn.Write(nil); err != nil { // fails only if both sides are closed
			return
		}
		select {
		case <-done:
			return
		case <-probe.C:
		}
	}
}

var errCancelled = errors.New("the caller cancelled it")

// cancel cancels the request with id, or all but the asking one.
func (s *session) cancel(asking *jsonrpc2.Request, id json.RawMessage) (n int) {
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	for request, cancel := range s.tasks {
		if request != asking && (id == nil || request.ID.Str == string(id)) {
			cancel(errCancelled)
			n++
		}
	}
	return n
}

// caller builds the Caller of a request, with the questions and events that it asked for.
func (s *session) caller(request *jsonrpc2.Request, params *Common) *bridge.Caller {
	c := &bridge.Caller{Via: "socket", Servers: params.Servers, Allow: params.Allow, Deny: params.Deny, Env: params.Env, Timeout: params.Timeout.Or(0)}
	if params.Client != nil {
		c.Via = "cli"
	}
	// Each message names its request, for a client that has several in flight.
	tagged := func(params json.RawMessage) json.RawMessage {
		if request.Notif {
			return params
		}
		return rawjson.With(params, "request", json.RawMessage(request.ID.Str))
	}
	ask := func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		limit := s.service.Host.Limits().Approval.Or(10 * time.Minute)
		ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no one answered within %v (limits.approval)", limit))
		defer cancel()
		return s.call(ctx, method, tagged(params))
	}
	if params.Approve {
		c.Approve = func(ctx context.Context, approval bridge.Approval) (answer bridge.Answer, err error) {
			result, err := ask(ctx, "run/approve", rawjson.Marshal(approval))
			if err == nil {
				err = rawjson.Unmarshal(result, &answer)
			}
			return answer, err
		}
	}
	if params.Elicit {
		c.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return ask(ctx, "run/elicit", rawjson.With(params, "server", rawjson.String(server)))
		}
	}
	if all := params.Events || request.Method == "run"; all || params.Client != nil {
		c.Events = func(event bridge.Event) {
			if all || event.Type == "notice" {
				_ = s.stream.send(wire.Message{Method: "run/event", Params: tagged(rawjson.Marshal(event))})
			}
		}
	}
	return c
}
