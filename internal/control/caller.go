package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/gate"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
)

// caller builds the Caller of a request, with the questions and events that it asked for.
func (s *session) caller(request *rpc.Request, params *Common) *tool.Caller {
	c := &tool.Caller{
		Via:         "socket",
		Profile:     params.Profile,
		Servers:     params.Servers,
		Allow:       params.Allow,
		Deny:        params.Deny,
		AtHand:      params.AtHand,
		Environment: s.environment(params),
		Timeout:     params.Timeout.Or(0),
		Wait:        params.Wait,
		Trace:       params.Trace,
		PID:         s.peer,
	}
	if params.Client != nil {
		c.Via = "cli"
		c.Activity = params.Events || params.Client.Verbose
	}
	if params.Approve {
		c.Approve = func(ctx context.Context, approval tool.Approval) (tool.Answer, error) {
			var answer tool.Answer
			result, err := s.ask(ctx, request, "run/approve", rawjson.Marshal(approval))
			if err != nil && params.Client != nil {
				request.Conn.Notify(withdrawMethod, rawjson.With(nil, "question", rawjson.String(approval.Question)))
			}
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
	if allEvents || params.Client != nil || params.Trace || s.opened.Load() != nil {
		c.Events = func(event tool.Event) {
			if params.Client != nil {
				event = shown(event, params)
			}
			if allEvents || event.Type == tool.EventNotice || event.Type == tool.EventTrace {
				sendEvent(request, event)
			}
		}
	}
	return c
}

func approvalLimit(scope Scope) time.Duration {
	return scope.Limits().Approval.Or(gate.DefaultApprovalLimit)
}

// ask puts a question to the client that made request.
func (s *session) ask(
	ctx context.Context, request *rpc.Request, method string, params json.RawMessage,
) (json.RawMessage, error) {
	ctx, cancel := gate.AwaitingAnswer(ctx, approvalLimit(s.scope))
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
