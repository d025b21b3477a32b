package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// The statuses of a task.
const (
	working       = "working"
	inputRequired = "input_required"
	completed     = "completed"
	failed        = "failed"
	cancelled     = "cancelled"
)

const (
	longestTask = 24 * time.Hour
	// taskKept is how long a task's result can be fetched.
	taskKept = time.Hour
)

// A task is a call that goes on after its request has been answered. To the gate it is one call, which ends
// with the server's task. So hooks, masks and the log get its result, and no client can name the server's task.
type task struct {
	id      string
	origin  *request
	params  json.RawMessage // the "task" of a call in 2025-11-25
	created time.Time
	cancel  context.CancelCauseFunc

	begun chan struct{} // closed when the server has made a task of the call
	done  chan struct{} // closed when result or err is set
	asked chan struct{} // has an item when there may be a new question

	result json.RawMessage
	err    *rpc.Error

	mu        sync.Mutex
	status    string // "" until it has begun
	message   string
	interval  int // of polls, in milliseconds
	updated   time.Time
	questions map[string]*question // those without an answer, by key
}

func newTask(q *request) *task {
	t := &task{
		id:        rand.Text(),
		origin:    q,
		created:   time.Now(),
		begun:     make(chan struct{}),
		done:      make(chan struct{}),
		asked:     make(chan struct{}, 1),
		questions: make(map[string]*question),
	}
	if !q.modern() {
		t.params = q.params.Get("task")
	}
	return t
}

// update takes a state of the server's task.
func (t *task) update(state json.RawMessage) {
	const slowest = 1000 // a poll of the bridge costs the server nothing
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status == "" {
		t.status = working
		t.updated = time.Now()
		close(t.begun)
	}
	t.interval = slowest
	if interval := max(rawjson.Int(state, "pollIntervalMs"), rawjson.Int(state, "pollInterval")); interval > 0 {
		t.interval = min(interval, slowest)
	}
	if message := rawjson.Text(state, "statusMessage"); t.status == working && message != t.message {
		t.message = message
		t.updated = time.Now()
	}
}

func (t *task) hasBegun() bool {
	select {
	case <-t.begun:
		return true
	default:
		return false
	}
}

// end gives the task its last status, and reports whether it had none.
func (t *task) end(status string, result json.RawMessage, err *rpc.Error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status != "" && t.status != working {
		return false
	}
	t.status, t.result, t.err = status, result, err
	t.message = ""
	if err != nil {
		t.message = err.Message
	}
	t.updated = time.Now()
	close(t.done)
	return true
}

var errTaskCancelled = errors.New("the client cancelled the task")

// stop reports whether the task was still running.
func (t *task) stop() bool {
	defer t.cancel(errTaskCancelled)
	return t.end(cancelled, nil, t.origin.failure(errTaskCancelled))
}

// state describes the task in the words of its client's era.
func (t *task) state() rawjson.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	status, life, unit := t.status, longestTask, ""
	if status != working {
		life = t.updated.Sub(t.created) + taskKept
	} else if len(t.questions) > 0 {
		status = inputRequired
	}
	if t.origin.modern() {
		unit = "Ms"
	}
	state := rawjson.Object{
		{Key: "taskId", Value: rawjson.String(t.id)},
		{Key: "status", Value: rawjson.String(status)},
		{Key: "createdAt", Value: rawjson.Marshal(t.created.UTC())},
		{Key: "lastUpdatedAt", Value: rawjson.Marshal(t.updated.UTC())},
		{Key: "ttl" + unit, Value: rawjson.Marshal(life.Milliseconds())},
	}
	if t.interval > 0 {
		state.Set("pollInterval"+unit, rawjson.Number(t.interval))
	}
	if t.message != "" {
		state.Set("statusMessage", rawjson.String(t.message))
	}
	switch {
	case !t.origin.modern():
	case status == completed:
		state.Set("result", t.result)
	case status == failed:
		state.Set("error", rawjson.Marshal(t.err))
	case status == inputRequired:
		var requests rawjson.Object
		for key, asked := range t.questions {
			requests.Set(key, asked.request())
		}
		state.Set("inputRequests", requests.JSON())
	}
	return state
}

// related returns an object that names this task, in place of the server's.
func (t *task) related(object json.RawMessage) json.RawMessage {
	name := rawjson.With(nil, "taskId", rawjson.String(t.id))
	return rawjson.With(object, "_meta", rawjson.With(rawjson.Get(object, "_meta"), wire.RelatedTask, name))
}

// put keeps a question until the client comes for it. One before the task has begun goes the usual way.
func (t *task) put(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if !t.hasBegun() {
		return t.origin.put(ctx, method, params)
	}
	key, asked := rand.Text(), newQuestion(method, t.related(params))
	t.mu.Lock()
	t.questions[key] = &asked
	t.mu.Unlock()
	defer t.take(key)
	t.noteQuestion()
	return asked.await(ctx)
}

func (t *task) noteQuestion() {
	select {
	case t.asked <- struct{}{}:
	default:
	}
}

// take returns the question under key, which is then open no more, or nil.
func (t *task) take(key string) *question {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.questions, key)
	return t.questions[key]
}

// await returns the result to a client of 2025-11-25, and puts the task's questions to it meanwhile.
func (t *task) await(ctx context.Context, c *Client, q *request) (json.RawMessage, error) {
	for {
		select {
		case <-t.done:
			if t.err != nil {
				return nil, t.err
			}
			return t.related(t.result), nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-t.asked:
			t.putQuestions(ctx, c, q)
		}
	}
}

func (t *task) putQuestions(ctx context.Context, c *Client, q *request) {
	t.mu.Lock()
	open := maps.Clone(t.questions)
	t.mu.Unlock()
	for key, asked := range open {
		result, err := c.askPeer(q)(ctx, asked.method, asked.params)
		if ctx.Err() != nil { // the client's next request gets it again
			t.noteQuestion()
			return
		}
		if t.take(key) != nil {
			asked.answer <- reply{result: result, err: err}
		}
	}
}
