package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A flight is a call while a server has it: its clock, its progress and its questions.
type flight struct {
	conn   *conn
	call   *Call
	token  int64
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	clock    *time.Timer
	patience time.Duration // without a sign of life
	deadline time.Time     // whatever the progress
	asking   int           // questions open; the clock waits for the person
}

type flightKey struct{}

func (c *conn) takeOff(ctx context.Context, call *Call) *flight {
	f := &flight{conn: c, call: call, token: c.ids.Add(1), patience: cmp.Or(call.Timeout, c.cfg.Timeout)}
	f.deadline = time.Now().Add(cmp.Or(call.Timeout, max(c.cfg.MaxTimeout, f.patience)))
	if c.stdio == nil {
		ctx = context.WithValue(ctx, flightKey{}, f)
	}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	f.clock = time.AfterFunc(f.patience, f.expire)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flights[f.token] = f
	return f
}

func (f *flight) land() {
	if f == nil {
		return
	}
	f.clock.Stop()
	f.cancel(nil)
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	delete(f.conn.flights, f.token)
}

func (c *conn) inFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.flights)
}

func (f *flight) expire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	limit, setting := f.patience, `the server's "timeout"`
	if f.call.Timeout > 0 {
		setting = "the call's timeout"
	} else if f.conn.cfg.MaxTimeout > limit && !time.Now().Before(f.deadline) {
		limit, setting = f.conn.cfg.MaxTimeout, `the server's "maxTimeout"`
	}
	f.cancel(fmt.Errorf("%w after %v (%s)", ErrTimeout, limit, setting))
}

// alive restarts the clock.
func (f *flight) alive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking == 0 {
		f.clock.Reset(min(f.patience, time.Until(f.deadline)))
	}
}

func (f *flight) progressed(params json.RawMessage) {
	if f.ctx.Err() != nil {
		return
	}
	f.alive()
	if f.call.Progress != nil {
		f.call.Progress(params)
	}
}

// request sends params with this flight's progress token.
func (f *flight) request(method string, params rawjson.Object) (json.RawMessage, error) {
	meta := append(rawjson.Object{{Key: "progressToken", Value: rawjson.Number(int(f.token))}}, f.conn.meta...)
	params.Set("_meta", meta.JSON())
	return f.conn.request(f.ctx, method, params, f.call.Tool.header(params))
}

// converse sends a request, and again with answers for as long as a 2026-07-28
// server says that it needs input before it can run.
func (f *flight) converse(method string, params rawjson.Object) (json.RawMessage, error) {
	const maxRounds = 10
	for range maxRounds {
		result, err := f.request(method, params)
		if err != nil || !f.conn.modern() {
			return result, err
		}
		switch rawjson.Text(result, "resultType") {
		case "task":
			return f.followTask(result)
		case "input_required":
		default:
			return result, nil
		}
		params.Take("inputResponses")
		params.Take("requestState")
		if requests := rawjson.Parse(rawjson.Get(result, "inputRequests")); len(requests) > 0 {
			answers, err := f.answerAll(requests)
			if err != nil {
				return nil, err
			}
			params.Set("inputResponses", answers)
		}
		if state := rawjson.Get(result, "requestState"); !rawjson.Absent(state) {
			params.Set("requestState", state)
		}
	}
	return nil, unsentError{fmt.Errorf("it still asks for input after %d rounds", maxRounds)}
}

func (f *flight) answerAll(requests rawjson.Object) (json.RawMessage, error) {
	var answers rawjson.Object
	for _, request := range requests {
		if method := rawjson.Text(request.Value, "method"); method != string(mcp.MethodElicitationCreate) {
			return nil, unsentError{errors.New("it needs " + method + ", which mcpbridge does not offer")}
		}
		answers.Set(request.Key, f.elicit(rawjson.Get(request.Value, "params")))
	}
	return answers.JSON(), nil
}
