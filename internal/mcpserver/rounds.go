package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/internal/gate"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Before 2026-07-28 a server asks a client with a request of its own. Since
// then it answers "input_required", and the client makes its request again with
// the answer. The bridge does not run anything again for that: the call waits
// here, and the repeated request takes it up.

// work is a request's own part.
type work func(context.Context, *request) (json.RawMessage, error)

// inRounds does work that may have questions for the client.
func (c *Client) inRounds(ctx context.Context, q *request, do work) (json.RawMessage, error) {
	if q.modern() && q.params.Get("requestState") != nil {
		return c.rounds.resume(ctx, c, q)
	}
	needsRoots := c.needsRoots(q)
	if needsRoots {
		do = c.withRoots(do)
	}
	extended := rawjson.Get(q.capabilities, "extensions") != nil || rawjson.Get(q.capabilities, "experimental") != nil
	switch {
	case !q.modern():
		q.askThrough(c.askPeer(q))
	case needsRoots || q.elicits() || extended && !c.merged():
		return c.rounds.start(ctx, c, q, do)
	}
	return do(ctx, q)
}

// An asker makes a request of a client.
type asker func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)

// askPeer is the way of the handshake era.
func (c *Client) askPeer(q *request) asker {
	return func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		ctx, cancel := gate.AwaitingAnswer(ctx, c.scope.Approval())
		defer cancel()
		return q.peer.Call(ctx, method, params)
	}
}

func (q *request) askThrough(put asker) {
	q.put = put
	if q.elicits() {
		q.ask = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			return put(ctx, elicitMethod, params)
		}
	}
}

func (q *request) elicits() bool { return rawjson.Get(q.capabilities, "elicitation") != nil }

// rounds holds the calls that wait for a client's answer, and those that have become tasks.
type rounds struct {
	life    context.Context // of all the calls
	running sync.WaitGroup
	tasks   *taskTable

	mu      sync.Mutex
	waiting map[string]*pausable // by requestState
}

func newRounds(life context.Context) *rounds {
	tasks := &taskTable{tasks: make(map[taskOwner][]*task)}
	return &rounds{life: life, tasks: tasks, waiting: make(map[string]*pausable)}
}

// A pausable is work that outlives the request that began it. It is the [Peer] of that work.
type pausable struct {
	subject string // what a request must ask for to take it up
	cancel  context.CancelCauseFunc
	current atomic.Pointer[request] // nil while it waits

	questions chan question
	open      question
	resumed   context.CancelFunc // ends the wait for its answer

	done   chan struct{}
	result json.RawMessage
	err    error
}

// A question has its own way back, so that no other takes its answer.
type question struct {
	method string
	params json.RawMessage
	answer chan reply
}

type reply struct {
	result json.RawMessage
	err    error
}

func newQuestion(method string, params json.RawMessage) question {
	return question{method: method, params: params, answer: make(chan reply, 1)}
}

// request returns the question as one of 2026-07-28's inputRequests.
func (q question) request() json.RawMessage {
	return rawjson.With(rawjson.With(nil, "method", rawjson.String(q.method)), "params", q.params)
}

func (q question) await(ctx context.Context) (json.RawMessage, error) {
	select {
	case answer := <-q.answer:
		return answer.result, answer.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// subjectOf is the same for a request and its repeats, and for no request that another person may make.
func subjectOf(c *Client, q *request) string {
	return fmt.Sprintf("%q %q %v %q %q %q %s", c.caller.Profile, c.caller.Client, c.view,
		q.Method, q.params.Text("name"), q.params.Text("uri"), rawjson.Canonical(q.params.Get("arguments")))
}

func (r *rounds) start(ctx context.Context, c *Client, q *request, do work) (json.RawMessage, error) {
	p := &pausable{
		questions: make(chan question),
		done:      make(chan struct{}),
	}
	var life context.Context
	life, p.cancel = context.WithCancelCause(r.life)
	p.current.Store(q)
	own := *q
	own.peer = p
	own.askThrough(p.Call)
	r.running.Go(func() {
		defer close(p.done)
		defer p.cancel(nil)
		p.err = panics.Catch(new(zerolog.Nop()), func() (err error) {
			p.result, err = do(life, &own)
			return err
		})
	})
	return r.follow(ctx, c, q, p)
}

// follow returns the work's result, or its next question.
func (r *rounds) follow(ctx context.Context, c *Client, q *request, p *pausable) (json.RawMessage, error) {
	p.current.Store(q)
	defer p.current.Store(nil)
	select {
	case p.open = <-p.questions:
		return r.pause(c, q, p), nil
	case <-ctx.Done():
		p.cancel(context.Cause(ctx))
		<-p.done
	case <-p.done:
	}
	return p.result, p.err
}

// answerKey names the one question of a round.
const answerKey = "mcpbridge"

// pause keeps the work for limits.approval. If it ends meanwhile, the repeated request gets its result.
func (r *rounds) pause(c *Client, q *request, p *pausable) json.RawMessage {
	state := rand.Text()
	p.subject = subjectOf(c, q)
	ctx, cancel := gate.AwaitingAnswer(r.life, c.scope.Approval())
	p.resumed = cancel
	r.mu.Lock()
	r.waiting[state] = p
	r.mu.Unlock()
	r.running.Go(func() {
		<-ctx.Done()
		if r.take(state, func(*pausable) bool { return true }) != nil {
			p.cancel(context.Cause(ctx))
		}
	})
	return rawjson.Object{
		{Key: "resultType", Value: rawjson.String("input_required")},
		{Key: "inputRequests", Value: rawjson.Object{{Key: answerKey, Value: p.open.request()}}.JSON()},
		{Key: "requestState", Value: rawjson.String(state)},
	}.JSON()
}

// take returns the work that waits under state if it fits. A state serves once.
func (r *rounds) take(state string, fits func(*pausable) bool) *pausable {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.waiting[state]
	if p == nil || !fits(p) {
		return nil
	}
	delete(r.waiting, state)
	return p
}

func (r *rounds) resume(ctx context.Context, c *Client, q *request) (json.RawMessage, error) {
	subject := subjectOf(c, q)
	p := r.take(q.params.Text("requestState"), func(p *pausable) bool { return p.subject == subject })
	if p == nil {
		return nil, tool.Usagef("no call waits under this requestState: it was answered already, or too late, " +
			"or the bridge has restarted. Check whether it ran before you make it anew")
	}
	p.resumed()
	answer := rawjson.Get(q.params.Get("inputResponses"), answerKey)
	if rawjson.Kind(answer) != '{' {
		return r.pause(c, q, p), nil
	}
	p.current.Store(q)
	p.open.answer <- reply{result: answer}
	return r.follow(ctx, c, q, p)
}

// Notify drops what comes while no request is open.
func (p *pausable) Notify(method string, params json.RawMessage) {
	q := p.current.Load()
	if q == nil {
		return
	}
	if method == string(mcp.MethodNotificationProgress) { // each round has a token of its own
		token := q.meta.Get("progressToken")
		if token == nil {
			return
		}
		params = rawjson.With(params, "progressToken", token)
	}
	q.peer.Notify(method, params)
}

// Call ends the open request with a question, and returns the answer in the next.
func (p *pausable) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	asked := newQuestion(method, params)
	select {
	case p.questions <- asked:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	return asked.await(ctx)
}
