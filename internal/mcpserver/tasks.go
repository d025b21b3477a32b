package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A taskOwner tells callers apart. Those with one token and no session look the same, but cannot guess an id.
type taskOwner struct {
	address
	client string
	modern bool
}

func ownerOf(c *Client, q *request) taskOwner {
	to := address{profile: c.caller.Profile, view: c.view}
	return taskOwner{address: to, client: c.caller.Client, modern: q.modern()}
}

// A taskTable has each owner's tasks, the oldest first.
type taskTable struct {
	mu    sync.Mutex
	tasks map[taskOwner][]*task
}

// of returns an owner's tasks. It forgets those that ended long ago, or before many others.
func (tt *taskTable) of(owner taskOwner, added ...*task) []*task {
	const mostKept = 1000
	tt.mu.Lock()
	defer tt.mu.Unlock()
	excess := len(tt.tasks[owner]) - mostKept
	kept := slices.DeleteFunc(slices.Clone(tt.tasks[owner]), func(t *task) bool {
		select {
		case <-t.done:
			excess--
			return excess >= 0 || time.Since(t.updated) > taskKept
		default:
			return false
		}
	})
	tt.tasks[owner] = append(kept, added...)
	return tt.tasks[owner]
}

func (c *Client) takesTask(ctx context.Context, q *request) bool {
	if q.modern() {
		return q.announced(tasksExtension) && !c.view.Search
	}
	asks := rawjson.Kind(q.params.Get("task")) == '{'
	return asks && rawjson.Get(c.capabilities(c.catalogsAtHand(ctx)), "tasks") != nil
}

// callOrTask answers with a task once the server has made one. A client of 2025-11-25 that asks for one always gets it.
func (c *Client) callOrTask(ctx context.Context, q *request) (json.RawMessage, error) {
	if !c.takesTask(ctx, q) {
		return c.callTool(ctx, q)
	}
	t := newTask(q)
	var life context.Context
	life, t.cancel = context.WithCancelCause(c.rounds.life)
	ended := make(chan struct{})
	c.rounds.running.Go(func() {
		defer close(ended)
		c.runTask(life, t)
	})
	select {
	case <-ctx.Done():
		t.cancel(context.Cause(ctx))
		<-ended
		return nil, context.Cause(ctx)
	case <-t.begun:
	case <-ended:
	}
	if !t.hasBegun() && t.err != nil {
		return nil, t.err
	}
	if !t.hasBegun() && q.modern() {
		return t.result, nil
	}
	c.rounds.tasks.of(ownerOf(c, q), t)
	state := t.state()
	if !q.modern() {
		return rawjson.With(nil, "task", state.JSON()), nil
	}
	state.Set("resultType", rawjson.String("task"))
	return state.JSON(), nil
}

var errTaskTooLong = errors.New("its task has run for a day, and is given up")

func (c *Client) runTask(ctx context.Context, t *task) {
	defer t.cancel(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, longestTask, errTaskTooLong)
	defer cancel()
	q := *t.origin
	q.task = t
	if q.put != nil {
		q.askThrough(t.put)
	}
	var result json.RawMessage
	err := panics.Catch(new(zerolog.Nop()), func() (err error) {
		result, err = c.callTool(ctx, &q)
		return err
	})
	switch {
	case err != nil:
		t.end(failed, nil, q.failure(err))
	case !q.modern() && rawjson.Bool(result, "isError"):
		t.end(failed, q.finish(result, c), nil)
	default:
		t.end(completed, q.finish(result, c), nil)
	}
	if !q.modern() && t.hasBegun() {
		q.peer.Notify(mcp.MethodNotificationTasksStatus, t.state().JSON())
	}
}

const updateTask = "tasks/update"

// onTasks serves the methods for tasks that the client's era has.
func (c *Client) onTasks(ctx context.Context, q *request) (json.RawMessage, error) {
	tasks := c.rounds.tasks.of(ownerOf(c, q))
	method := mcp.MCPMethod(q.Method)
	if method == mcp.MethodTasksList && !q.modern() {
		var entries []json.RawMessage
		for _, t := range tasks {
			entries = append(entries, t.state().JSON())
		}
		return listOf("tasks", entries), nil
	}
	ofItsEra := method == updateTask && q.modern() || method == mcp.MethodTasksResult && !q.modern()
	if !ofItsEra && method != mcp.MethodTasksGet && method != mcp.MethodTasksCancel {
		return askLibrary(ctx, q)
	}
	at := slices.IndexFunc(tasks, func(t *task) bool { return t.id == q.params.Text("taskId") })
	if at < 0 {
		return nil, tool.Usagef("this client has no task %q: it ended long ago, or the bridge has restarted. "+
			"Check whether it ran before you make the call anew", q.params.Text("taskId"))
	}
	t := tasks[at]
	switch {
	case method == mcp.MethodTasksResult:
		return t.await(ctx, c, q)
	case method == updateTask:
		for key, answer := range rawjson.Members(q.params.Get("inputResponses")) {
			if asked := t.take(key); asked != nil {
				asked.answer <- reply{result: answer}
			}
		}
		return empty, nil
	case method == mcp.MethodTasksCancel && q.modern():
		t.stop()
		return empty, nil
	case method == mcp.MethodTasksCancel && !t.stop():
		return nil, tool.Usagef("the task has ended already; tasks/result has its outcome")
	}
	return t.state().JSON(), nil
}
