package mcpclient

import (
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
	// ReadOnly lets the call overlap others on a stdio server, if all who share that agree.
	ReadOnly bool
	// Timeout replaces the server's. It covers the queue and a start too, and progress does not extend it.
	Timeout time.Duration
	// Spent is the part of Timeout that the caller has used already.
	Spent time.Duration

	// Admit is given the server's [Listing.Instance] just before the call is sent. An error keeps it from being sent.
	Admit func(instance string) error
	// Notice is told why the call has to wait, where a person could end that wait.
	Notice func(text string)

	// Caller is any comparable value that is the same for one person's calls.
	// It decides whether a server's question can be tied to someone.
	Caller any
	// Elicit answers the params of elicitation/create with its result. Without
	// it, or if it fails, the question is declined.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	// Progress receives the params of notifications/progress. It must not block.
	Progress func(params json.RawMessage)
	// WantsSession has an HTTP server of both eras take the call in a session of the handshake era, if it gives one.
	WantsSession bool
	// Meta is an object of further keys for the request's _meta. Those that describe the connection are dropped.
	Meta json.RawMessage
	// Log receives the params of each notifications/message that can be tied to the
	// call, and the server is asked for those of LogLevel and above. It must not block.
	Log      func(params json.RawMessage)
	LogLevel string
}

// Call runs a tool and returns the server's own result. The error is an
// [*RPCError] if the server refused, and otherwise a [*CallError].
func (s *Server) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	return s.use(ctx, &call, func(f *flight, listing *Listing) (json.RawMessage, error) {
		// The call was judged on a listing, which a restart may have replaced since.
		tool := listing.byName[call.Tool.Name]
		if !tool.judgedAs(call.Tool) {
			changed := fmt.Errorf("its tool %s changed while the call waited; make the call again", call.Tool.Name)
			return nil, unsentError{changed}
		}
		f.tool = tool
		params := make(rawjson.Object, 0, 3)
		params.Set("name", rawjson.String(tool.Name))
		params.Set("arguments", wire.OneLine(call.Arguments))
		if tool.needsTask {
			return f.runLegacyTask(params)
		}
		result, err := f.converse(string(mcp.MethodToolsCall), params)
		if f.headersChanged(err) {
			return f.converse(string(mcp.MethodToolsCall), params)
		}
		return result, err
	})
}

// work makes a call's requests.
type work func(*flight, *Listing) (json.RawMessage, error)

// use does a call's work in its turn, on a live connection.
func (s *Server) use(ctx context.Context, call *Call, do work) (json.RawMessage, error) {
	s.Hold()
	defer s.Release()
	if session := s.sessionShare(ctx, call); session != nil {
		defer session.Release()
		return session.use(ctx, call, do)
	}
	limit := newTimeLimit(&s.cfg, call)
	place, err := s.awaitTurn(ctx, call, &limit)
	if err != nil {
		return nil, s.explain(unsentError{err}, nil)
	}
	f, result, err := s.send(ctx, call, limit, do)
	if f != nil && unsent(err) && f.conn.life.Err() != nil { // the connection was dead before it took the request
		f.end()
		f, result, err = s.send(ctx, call, limit, do)
	}
	s.sup.noteOutcome(err)
	s.finish(f, place, err)
	return s.withSandboxNote(f, result, s.explain(err, f))
}

// awaitTurn returns the call's place in the queue, which is nil for a server that has none.
func (s *Server) awaitTurn(ctx context.Context, call *Call, limit *timeLimit) (*ticket, error) {
	// A server can exit on a line that is too long for it, and so can its other callers' work.
	if len(call.Arguments) > s.cfg.MaxMessage {
		return nil, &wire.TooLongError{Limit: s.cfg.MaxMessage}
	}
	if s.cfg.URL != "" {
		return nil, nil
	}
	// A start does not take up a place, and a first start waits for the queue itself.
	if _, _, err := s.connection(ctx, limit); err != nil {
		return nil, err
	}
	alone := !s.mayOverlap(call)
	place := &ticket{tool: call.Tool.Name, alone: alone, afterWrites: alone}
	err := s.sup.entry.queue.enter(ctx, place, limit, func(by string) {
		if call.Notice != nil {
			write := givenUpWrite(by, s.cfg.Name)
			call.Notice(fmt.Sprintf("server %q: %s waits for %s", s.cfg.Name, call.Tool.Name, write))
		}
	})
	return place, err
}

// mayOverlap reports whether the server, or else everyone who shares it, takes the call to be safe beside others.
func (s *Server) mayOverlap(call *Call) bool {
	if !call.ReadOnly && !s.cfg.Parallel {
		return false
	}
	if call.ReadOnly && call.Tool.ReadOnly {
		return true
	}
	s.sup.mu.Lock()
	defer s.sup.mu.Unlock()
	for _, user := range s.sup.users {
		vouches := user.terms.Vouches != nil && user.terms.Vouches(call.Tool.Name)
		if user != s && !user.cfg.Parallel && !vouches {
			return false
		}
	}
	return true
}

// connection returns a connection that is not thought to be hung, within the call's limit.
func (s *Server) connection(ctx context.Context, limit *timeLimit) (*conn, *Listing, error) {
	if err := s.sup.awaitCheck(ctx, limit); err != nil {
		return nil, nil, err
	}
	if limit.callers {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, limit.deadline, limit.exceeded())
		defer cancel()
	}
	return s.sup.ready(ctx, s, false)
}

func (s *Server) send(ctx context.Context, call *Call, limit timeLimit, do work) (*flight, json.RawMessage, error) {
	c, listing, err := s.connection(ctx, &limit)
	if err == nil && call.Admit != nil {
		err = call.Admit(listing.Instance)
	}
	if err != nil {
		return nil, nil, unsentError{err}
	}
	s.sup.noteUse(s, call)
	f := c.begin(ctx, call, limit)
	f.askForLogs()
	result, err := do(f, listing)
	if err != nil && f.reached {
		err = reachedError{err}
	}
	return f, result, c.withStraySince(f.sent, err)
}

// finish ends the flight, if there was one, and gives up the call's place when that is safe.
func (s *Server) finish(f *flight, place *ticket, err error) {
	sent := f != nil && !unsent(err)
	if sent && errors.Is(err, ErrTimeout) {
		s.sup.suspect(f.conn, s)
	}
	// The server may still be at a call that was given up, or whose connection broke.
	abandoned, wasAbandoned := errors.AsType[abandonedError](err)
	broken := sent && err != nil && f.conn.stdio != nil && f.conn.life.Err() != nil
	over := func() {}
	if place != nil && place.alone && (wasAbandoned || broken) {
		over = s.sup.entry.queue.abandon(place, wasAbandoned)
	} else if place != nil {
		s.sup.entry.queue.leave()
	}
	switch {
	case wasAbandoned:
		go func() {
			if !f.awaitLate(abandoned) && !f.call.ReadOnly {
				s.sup.suspect(f.conn, s)
			}
			f.end()
			over()
		}()
	case broken:
		f.end()
		go func() {
			f.conn.awaitExit()
			over()
		}()
	case f != nil:
		if sent && f.ctx.Err() == nil {
			f.worked()
		} else if sent {
			f.conn.gaveUp.Store(new(time.Now()))
		}
		f.end()
	}
}

// explain masks the server's secrets in err, and says whether the call may have run.
func (s *Server) explain(err error, f *flight) error {
	if err == nil {
		return nil
	}
	mask := s.sup.mask
	if rpc, ok := errors.AsType[*RPCError](err); ok && f != nil { // else it refused the handshake
		masked := &RPCError{Code: rpc.Code, Message: mask.Replace(rpc.Message)}
		if data := []byte(mask.Replace(string(rpc.Data))); rawjson.Check(data) == nil {
			masked.Data = data
		}
		return masked
	}
	failure := &CallError{Server: s.cfg.Name, Sent: !unsent(err)}
	if failure.Sent && f.conn.life.Err() != nil {
		if cause := f.conn.failure(); !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", err, cause)
		}
		err = fmt.Errorf("%w; %w", err, ErrStateLost)
	}
	failure.Err = mask.error(err)
	return failure
}
