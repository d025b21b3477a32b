package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Tasks are calls that the server runs in the background. The caller sees an
// ordinary call; each answered poll counts as progress.

const tasksExtension = "io.modelcontextprotocol/tasks"

// runLegacyTask calls a tool that needs a 2025-11-25 task.
func (f *flight) runLegacyTask(params rawjson.Object) (json.RawMessage, error) {
	params.Set("task", json.RawMessage("{}"))
	created, err := f.request(string(mcp.MethodToolsCall), params)
	task := rawjson.Get(created, "task")
	if err != nil || task == nil {
		return created, err
	}
	return f.poll(task, func(task json.RawMessage, id rawjson.Object) (json.RawMessage, error) {
		if rawjson.Text(task, "status") == "working" {
			return nil, nil
		}
		// This waits for the end, and is also what carries the task's questions.
		return f.conn.request(f.ctx, string(mcp.MethodTasksResult), id, nil)
	})
}

// followTask waits for a task of the 2026-07-28 extension.
func (f *flight) followTask(task json.RawMessage) (json.RawMessage, error) {
	answered := make(map[string]bool)
	return f.poll(task, func(task json.RawMessage, id rawjson.Object) (json.RawMessage, error) {
		switch status := rawjson.Text(task, "status"); status {
		case "completed":
			return rawjson.Get(task, "result"), nil
		case "failed", "cancelled":
			return nil, &RPCError{
				Code:    cmp.Or(rawjson.Int(task, "error", "code"), mcp.INTERNAL_ERROR),
				Message: cmp.Or(rawjson.Text(task, "error", "message"), rawjson.Text(task, "statusMessage"), "the task "+status),
			}
		}
		open := slices.DeleteFunc(rawjson.Parse(rawjson.Get(task, "inputRequests")), func(m rawjson.Member) bool { return answered[m.Key] })
		if len(open) == 0 {
			return nil, nil
		}
		for _, request := range open {
			answered[request.Key] = true
		}
		answers, err := f.answerAll(open)
		if err == nil {
			_, err = f.conn.request(f.ctx, "tasks/update", append(id, rawjson.Member{Key: "inputResponses", Value: answers}), nil)
		}
		return nil, err
	})
}

// poll shows step each state of a task until step returns a result or an error.
func (f *flight) poll(task json.RawMessage, step func(task json.RawMessage, id rawjson.Object) (json.RawMessage, error)) (json.RawMessage, error) {
	id := rawjson.Object{{Key: "taskId", Value: rawjson.String(rawjson.Text(task, "taskId"))}}
	for {
		result, err := step(task, id)
		if result != nil {
			return result, nil
		}
		if err == nil {
			pause := time.Duration(cmp.Or(rawjson.Int(task, "pollIntervalMs"), rawjson.Int(task, "pollInterval"), 500)) * time.Millisecond
			await(f.ctx.Done(), min(max(pause, 10*time.Millisecond), f.limit.patience/2))
			task, err = f.conn.request(f.ctx, string(mcp.MethodTasksGet), id, nil)
		}
		if err != nil {
			ctx, cancel := context.WithTimeout(f.conn.life, time.Second)
			_, _ = f.conn.request(ctx, string(mcp.MethodTasksCancel), id, nil) // a courtesy
			cancel()
			if unsent(err) { // the poll was not sent, but the call was
				err = fmt.Errorf("its task could not be followed: %s", err.Error())
			}
			return nil, err
		}
		f.alive()
	}
}
