package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

const tasksExtension = "io.modelcontextprotocol/tasks"

// A task is a call that the server runs in the background. To the caller it is an
// ordinary call; each answered poll counts as progress.
type task struct {
	flight *Flight
	id     string
	state  json.RawMessage // the latest
	polled bool            // state is from tasks/get, and not from the task's creation

	answers map[string]json.RawMessage // to its questions, by key
	unsent  rawjson.Object             // those that the server has yet to take
}

func (f *Flight) newTask(created json.RawMessage) *task {
	f.reached = true
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	f.taskID = rawjson.Text(created, "taskId")
	return &task{
		flight:  f,
		id:      f.taskID,
		state:   created,
		answers: make(map[string]json.RawMessage),
	}
}

// runLegacyTask calls a tool as a 2025-11-25 task.
func (f *Flight) runLegacyTask(params rawjson.Object) (json.RawMessage, error) {
	params.Set("task", wire.OneLine(rawjson.Parse(f.call.Passthrough.TaskParams).JSON()))
	created, err := f.request(string(mcp.MethodToolsCall), params)
	if err != nil || rawjson.Get(created, "task") == nil {
		return created, err
	}
	t := f.newTask(rawjson.Get(created, "task"))
	return t.follow(t.legacyStep)
}

// followTask waits for a task of the 2026-07-28 extension.
func (f *Flight) followTask(created json.RawMessage) (json.RawMessage, error) {
	t := f.newTask(created)
	return t.follow(t.step)
}

// A finalError ends a task, however passing its cause would look.
type finalError struct{ error }

// follow runs step on each state of the task, until that gives a result. A
// passing failure is tried again for as long as the call has time.
func (t *task) follow(step func() (json.RawMessage, error)) (json.RawMessage, error) {
	var passed error // the latest passing failure, if nothing has worked since
	if t.flight.call.Passthrough.Task != nil {
		defer t.flight.pause()()
	}
	for {
		t.report()
		result, err := step()
		if result != nil {
			return result, nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return nil, final.error
		}
		if err == nil || t.mayPass(err) {
			err = cmp.Or(t.poll(), err)
		}
		switch {
		case err == nil:
			passed = nil
			t.flight.alive()
		case t.mayPass(err):
			passed = err
		default:
			return nil, t.giveUp(err, passed)
		}
	}
}

// report tells the caller how the task is doing. How it ended is for the call's result to say.
func (t *task) report() {
	tell := t.flight.call.Passthrough.Task
	if tell == nil {
		return
	}
	state := rawjson.Parse(t.state)
	if status := state.Text("status"); status != "working" && status != "input_required" {
		state = nil
	}
	tell(t.flight.conn.output.mask.Clean(state.JSON()))
}

func (t *task) mayPass(err error) bool {
	if refusal, ok := errors.AsType[*failure.RPCError](err); ok {
		return refusal.Code == mcp.INTERNAL_ERROR
	}
	_, failed := errors.AsType[unanswerableError](err)
	failed = failed || failure.NeedsLogin(err) || tooLong(err)
	return !failed && t.flight.ctx.Err() == nil && t.flight.conn.life.Err() == nil
}

func (t *task) poll() error {
	const usualMillis, shortest = 500, 10 * time.Millisecond
	millis := cmp.Or(rawjson.Int(t.state, "pollIntervalMs"), rawjson.Int(t.state, "pollInterval"), usualMillis)
	pause := max(time.Duration(millis)*time.Millisecond, shortest)
	bounded.Wait(t.flight.ctx.Done(), min(pause, t.flight.limit.Patience/2))
	state, err := t.request(t.flight.ctx, string(mcp.MethodTasksGet))
	if err != nil {
		return err
	}
	t.state = state
	t.polled = true
	return nil
}

func (t *task) request(ctx context.Context, method string, more ...rawjson.Member) (json.RawMessage, error) {
	params := append(rawjson.Object{{Key: "taskId", Value: rawjson.String(t.id)}}, more...)
	return t.flight.conn.request(ctx, method, params, nil)
}

// giveUp cancels the task. Its error is never the server's answer to the call, whose outcome is unknown.
func (t *task) giveUp(err, passed error) error {
	ctx, cancel := context.WithTimeout(t.flight.conn.life, time.Second)
	defer cancel()
	_, _ = t.request(ctx, string(mcp.MethodTasksCancel)) // a courtesy
	if _, refused := errors.AsType[*failure.RPCError](err); refused {
		return errors.New("its task could not be followed: " + err.Error())
	}
	if passed != nil {
		return fmt.Errorf("%w; its task could not be followed: %s", err, passed.Error())
	}
	return err
}

func (t *task) legacyStep() (json.RawMessage, error) {
	if rawjson.Text(t.state, "status") == "working" {
		return nil, nil
	}
	// This waits for the end, and is also what carries the task's questions.
	result, err := t.request(t.flight.ctx, string(mcp.MethodTasksResult))
	if _, answered := errors.AsType[*failure.RPCError](err); answered {
		return nil, finalError{err}
	}
	return result, err
}

func (t *task) step() (json.RawMessage, error) {
	status := rawjson.Text(t.state, "status")
	result := rawjson.Get(t.state, "result")
	switch {
	case status == "completed" && !rawjson.Absent(result):
		return result, nil
	case !t.polled: // a task's creation need not hold its result or its error
		return nil, nil
	case status == "completed":
		return nil, finalError{errors.New("its task completed without a result")}
	case status == "failed" && !rawjson.Absent(rawjson.Get(t.state, "error")):
		return nil, finalError{failure.ReadError(rawjson.Get(t.state, "error"))}
	case status == "failed" || status == "cancelled":
		message := cmp.Or(rawjson.Text(t.state, "statusMessage"), "the task "+status)
		return nil, finalError{&failure.RPCError{Code: mcp.INTERNAL_ERROR, Message: message}}
	}
	return nil, t.answerQuestions()
}

// answerQuestions asks each question once, and sends its answer until the server has it.
func (t *task) answerQuestions() error {
	for key, request := range rawjson.Members(rawjson.Get(t.state, "inputRequests")) {
		if t.answers[key] != nil {
			continue
		}
		answer, err := t.flight.answer(request)
		if err != nil {
			return err
		}
		t.answers[key] = answer
		t.unsent.Set(key, answer)
	}
	if len(t.unsent) == 0 {
		return nil
	}
	_, err := t.request(t.flight.ctx, "tasks/update", rawjson.Member{Key: "inputResponses", Value: t.unsent.JSON()})
	if err == nil {
		t.unsent = nil
	}
	return err
}
