package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A Call is one use of a tool.
type Call struct {
	Tool      *Tool
	Arguments json.RawMessage // a JSON object
	// ReadOnly lets the call overlap others on a stdio server.
	ReadOnly bool
	// Timeout replaces the server's, and progress does not extend it.
	Timeout time.Duration

	// Caller is any comparable value that is the same for one person's calls.
	// It decides whether a server's question can be tied to someone.
	Caller any
	// Elicit answers the params of elicitation/create with its result. Without
	// it, or if it fails, the question is declined.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	// Progress receives the params of notifications/progress. It must not block.
	Progress func(params json.RawMessage)
}

// Call runs a tool and returns the server's own result. The error is an
// [*RPCError] if the server refused, and otherwise a [*CallError].
func (s *Server) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	return s.use(ctx, &call, func(f *flight) (json.RawMessage, error) {
		params := append(make(rawjson.Object, 0, 3),
			rawjson.Member{Key: "name", Value: rawjson.String(call.Tool.Name)},
			rawjson.Member{Key: "arguments", Value: wire.OneLine(call.Arguments)})
		if call.Tool.needsTask {
			return f.runLegacyTask(params)
		}
		return f.converse(string(mcp.MethodToolsCall), params)
	})
}

// ReadResource returns the result of resources/read. Of call it uses only who is asking.
func (s *Server) ReadResource(ctx context.Context, uri string, call Call) (json.RawMessage, error) {
	call.Tool, call.ReadOnly = &Tool{Name: string(mcp.MethodResourcesRead)}, true
	return s.use(ctx, &call, func(f *flight) (json.RawMessage, error) {
		return f.converse(call.Tool.Name, rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}})
	})
}

// Resources returns an array of the server's resources and resource templates.
func (s *Server) Resources(ctx context.Context) (json.RawMessage, error) {
	call := Call{Tool: &Tool{Name: string(mcp.MethodResourcesList)}, ReadOnly: true}
	return s.use(ctx, &call, func(f *flight) (json.RawMessage, error) {
		resources, err := f.conn.pages(f.ctx, call.Tool.Name, "resources")
		if err != nil {
			return nil, err
		}
		templates, err := f.conn.pages(f.ctx, string(mcp.MethodResourcesTemplatesList), "resourceTemplates")
		if _, optional := errors.AsType[*RPCError](err); err != nil && !optional {
			return nil, err
		}
		return rawjson.Array(append(resources, templates...)...), nil
	})
}

// use does work in its turn, on a live connection.
func (s *Server) use(ctx context.Context, call *Call, work func(*flight) (json.RawMessage, error)) (json.RawMessage, error) {
	// A server can exit on a line that is too long for it, and so can its other callers' work.
	if len(call.Arguments) > s.cfg.MaxMessage {
		return nil, s.explain(unsentError{&wire.TooLongError{Limit: s.cfg.MaxMessage}}, nil)
	}
	queued := s.cfg.URL == "" && !s.cfg.Parallel
	if queued {
		if err := s.queue.enter(ctx, call, cmp.Or(call.Timeout, s.cfg.Timeout)); err != nil {
			return nil, s.explain(unsentError{err}, nil)
		}
	}
	f, result, err := s.fly(ctx, call, work)
	if f != nil && unsent(err) && f.conn.life.Err() != nil {
		f.land()
		f, result, err = s.fly(ctx, call, work) // the connection was dead before it took the request
	}
	s.note(err)
	if abandoned, ok := errors.AsType[abandonedError](err); ok {
		// The server may still be at it, so a write keeps its place.
		if queued && call.ReadOnly {
			s.queue.leave(call)
		}
		go func() {
			<-abandoned.over
			if f.land(); queued && !call.ReadOnly {
				s.queue.leave(call)
			}
		}()
		return nil, s.explain(err, f)
	}
	if f.land(); queued {
		s.queue.leave(call)
	}
	return result, s.explain(err, f)
}

func (s *Server) fly(ctx context.Context, call *Call, work func(*flight) (json.RawMessage, error)) (*flight, json.RawMessage, error) {
	c, _, err := s.ready(ctx, false)
	if err != nil {
		return nil, nil, unsentError{err}
	}
	f := c.takeOff(ctx, call)
	result, err := work(f)
	return f, result, err
}

func (s *Server) explain(err error, f *flight) error {
	if err == nil {
		return nil
	}
	if rpc, ok := errors.AsType[*RPCError](err); ok {
		masked := &RPCError{Code: rpc.Code, Message: s.mask.Replace(rpc.Message)}
		if data := []byte(s.mask.Replace(string(rpc.Data))); rawjson.Check(data) == nil {
			masked.Data = data
		}
		return masked
	}
	sent := !unsent(err)
	if sent && f.conn.life.Err() != nil {
		if cause := f.conn.failure(); !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", err, cause)
		}
		err = fmt.Errorf("%w; it starts again on its next use, and its state may be gone", err)
	}
	return &CallError{Server: s.cfg.Name, Sent: sent, Err: s.mask.error(err)}
}
