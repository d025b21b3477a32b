package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/turns"
)

// Call runs a tool and returns the server's own result, with its secrets masked if that is an error. The error is an
// [*RPCError] if the server refused, and otherwise a [*CallError].
func (s *Server) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	return s.use(ctx, &call, (*session.Flight).CallTool)
}

// work makes a call's requests.
type work func(*session.Flight, *Listing) (json.RawMessage, error)

// A passage is one call on its way through the queue and its turn to the server.
type passage struct {
	*Server
	call  *Call
	limit session.TimeLimit

	place  *ticket     // nil for a server that has no queue
	turn   turns.Turns // nil for a call that takes none
	run    *run        // nil unless flight is set
	flight *session.Flight
}

// use does a call's work in its turn, on a live connection.
func (s *Server) use(ctx context.Context, call *Call, do work) (json.RawMessage, error) {
	s.Hold()
	defer s.Release()
	if share := s.sessionShare(ctx, call); share != nil {
		defer share.Release()
		return share.use(ctx, call, do)
	}
	call.Patient = call.Patient && !s.cfg.StrictTimeout
	p := &passage{Server: s, call: call, limit: s.cfg.limits().ForCall(call)}
	if file := s.StopIfEdited(); file != "" {
		p.notice(fmt.Sprintf("runs the old code: %s has changed, but a restart could lose the server's state or a call%s",
			file, advice.Pick("; `mcpbridge restart` loads the new code", "")))
	}
	if tell := call.Passthrough.Task; tell != nil { // a server that makes a task is ready for other calls
		call.Passthrough.Task = func(state json.RawMessage) {
			p.leave()
			p.place = nil
			tell(state)
		}
	}
	if err := p.enterQueue(ctx); err != nil {
		return nil, s.explain(err, nil)
	}
	result, err := p.send(ctx, do)
	if p.flight != nil && p.run.wasDead(err) {
		p.flight.Finish(err)
		p.turn.End()
		p.run, p.flight = nil, nil
		result, err = p.send(ctx, do)
	}
	s.sup.noteOutcome(err)
	s.tellOfNewHome(call.Notice)
	if p.flight == nil {
		p.leave()
		return nil, s.explain(err, nil)
	}
	p.finish(err)
	p.flight.EndTrace()
	result = s.sup.mask.Result(result, call.ForModel)
	return s.withSandboxNote(p.flight.Sent(), result, s.explain(err, p.run))
}

// wasDead reports whether a request failed because the connection had ended before it.
func (r *run) wasDead(err error) bool { return failure.IsUnsent(err) && r.conn.Err() != nil }

func (p *passage) enterQueue(ctx context.Context) error {
	// A server can exit on a line that is too long for it, and so can its other callers' work.
	if len(p.call.Arguments) > p.cfg.MaxMessage {
		return &wire.TooLongError{Limit: p.cfg.MaxMessage}
	}
	if p.cfg.URL != "" {
		return nil
	}
	if _, _, err := p.connection(ctx); err != nil { // a start does not take up a place
		return err
	}
	alone := !p.mayOverlap(p.call)
	p.place = &ticket{server: p.cfg.Name, tool: p.call.Tool.Name, alone: alone, afterWrites: alone}
	return p.sup.queue.enter(ctx, p.place, &p.limit, func(by string) {
		p.notice("waits for " + givenUpWrite(by, p.cfg.Name))
	})
}

func (p *passage) notice(text string) {
	if p.call.Notice != nil {
		p.call.Notice(fmt.Sprintf("server %q: %s %s", p.cfg.Name, p.call.Tool.Name, text))
	}
}

// mayOverlap reports whether the server, or else everyone who shares it, takes the call to be safe beside others.
func (s *Server) mayOverlap(call *Call) bool {
	if !call.ReadOnly && !s.cfg.Parallel {
		return false
	}
	if call.ReadOnly && call.Tool.ReadOnly {
		return true
	}
	s.sup.lock()
	defer s.sup.mu.Unlock()
	for _, user := range s.sup.users {
		vouches := user.options.Vouches != nil && user.options.Vouches(call.Tool.Name)
		if user != s && !user.cfg.Parallel && !vouches {
			return false
		}
	}
	return true
}

// connection returns a run that is not thought to be hung, within the call's limit.
func (p *passage) connection(ctx context.Context) (*run, *Listing, error) {
	if err := p.sup.awaitCheck(ctx, &p.limit); err != nil {
		return nil, nil, err
	}
	if p.call.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, p.limit.Deadline, p.limit.Exceeded())
		defer cancel()
	}
	return p.ready(ctx)
}

// takeTurn keeps a write apart from those of the program's other copies.
func (p *passage) takeTurn(ctx context.Context, r *run) (err error) {
	if r.turns == nil || p.call.ReadOnly || !p.place.alone {
		return nil
	}
	p.turn, err = r.turns.Take(ctx, func() error {
		// Each write ahead has a limit of its own, so this call and those behind it are not stuck.
		p.sup.queue.progressed()
		if time.Now().Before(p.limit.Deadline) {
			return nil
		}
		return fmt.Errorf("%w behind the writes of another copy of it; try again", p.limit.Exceeded())
	})
	if err != nil {
		return err
	}
	r.turn.Store(new(p.turn))
	if p.turn.Overlap() {
		p.notice(fmt.Sprintf("goes ahead, though another copy of it has been at a write for over %v; "+
			"if they keep their data in one place, check that both writes were stored", turns.Longest))
	}
	return nil
}

// send sets flight if the call gets that far.
func (p *passage) send(ctx context.Context, do work) (json.RawMessage, error) {
	r, listing, err := p.connection(ctx)
	if err == nil {
		err = p.takeTurn(ctx, r)
	}
	if err == nil && p.call.Admit != nil {
		err = p.call.Admit(listing.Instance)
	}
	if err != nil {
		return nil, err
	}
	p.run = r
	p.flight = r.conn.Begin(ctx, p.call, p.limit, p.cfg.MaxMessage)
	r.noteUse(p.Server, p.call) // its lock makes any stop come before the call is sent, or see the flight
	return do(p.flight, listing)
}

func (p *passage) leave() {
	p.turn.End()
	if p.place != nil {
		p.sup.queue.leave(p.place)
	}
}

// finish ends the flight, and gives up the call's place and turn when that is safe.
func (p *passage) finish(err error) {
	lingering := p.flight.Finish(err)
	if errors.Is(err, ErrTimeout) && !failure.IsUnsent(err) {
		p.run.check(p.Server)
	}
	over := func() {}
	if lingering != nil && p.place != nil && p.place.alone {
		over = p.sup.queue.abandon(p.place, lingering.GivenUp)
	} else {
		p.leave()
	}
	if lingering == nil {
		return
	}
	go func() {
		switch answered := lingering.Wait(); {
		case answered:
		case !p.call.ReadOnly:
			p.run.check(p.Server)
		case p.call.Patient: // its caller's clock may have run out in place of ours
			time.AfterFunc(p.limit.Patience-time.Since(p.flight.Sent()), func() { p.run.check(p.Server) })
		}
		p.turn.End()
		over()
	}()
}

// Mask returns valid JSON from the server, such as an entry of a listing, with its credentials masked.
func (s *Server) Mask(data json.RawMessage) json.RawMessage { return s.sup.mask.Credentials(data) }

// explain masks the server's secrets in err, and says whether the request may have run. r is nil if it was not sent.
func (s *Server) explain(err error, r *run) error {
	if err == nil {
		return nil
	}
	masker := s.sup.mask
	if rpc, ok := errors.AsType[*RPCError](err); ok && r != nil { // else it refused the handshake
		masked := &RPCError{Code: rpc.Code, Message: masker.Replace(rpc.Message)}
		if rawjson.Check(rpc.Data) == nil {
			masked.Data = masker.ReplaceJSON(rpc.Data)
		}
		return masked
	}
	sent := r != nil && !failure.IsUnsent(err)
	if sent && r.conn.Err() != nil {
		if cause := r.conn.Err(); !errors.Is(err, cause) {
			err = fmt.Errorf("%w: %w", err, cause)
		}
		err = fmt.Errorf("%w; %w", err, ErrStateLost)
	}
	return session.WithLastWords(&CallError{Server: s.cfg.Name, Sent: sent, Err: masker.Wrap(err)})
}
