package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Call runs one tool and returns its server's own result, whole. The error says why there is no result.
func (r *Router) Call(ctx context.Context, c *Caller, name string, arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) > 0 {
		if err := rawjson.Check(arguments); err != nil {
			return nil, Usagef("the arguments: %w", err)
		}
	}
	return r.prepare(ctx, c, name, arguments).run(ctx)
}

// CallFields is [Router.Call] with arguments as a person typed them.
func (r *Router) CallFields(ctx context.Context, c *Caller, name string, fields []translate.Field) (json.RawMessage, error) {
	call := r.prepare(ctx, c, name, nil)
	if call.err == nil {
		input, err := call.tool.definition().Input(fields)
		if call.Arguments = input; err != nil {
			call.Decision, call.err = Invalid, UsageError{err}
		}
	}
	return call.run(ctx)
}

// A call is on its way through the gates to a tool.
type call struct {
	Record
	router *Router
	caller *Caller
	id     string // of the tool_use, if any
	tool   *tool
	err    error // why it will not run
}

// prepare finds the tool and applies the rules. The call must then be run, if
// only to be recorded and to release its server.
func (r *Router) prepare(ctx context.Context, c *Caller, name string, arguments json.RawMessage) *call {
	k := &call{router: r, caller: c}
	k.Began, k.Decision, k.Outcome = time.Now(), Invalid, "not-run"
	k.Invocation = Invocation{Tool: name, Arguments: arguments, Via: cmp.Or(c.Via, "go")}
	if c.loop != nil {
		k.Conversation = c.loop.Conversation.ID
	}
	if k.tool, k.err = r.find(ctx, c, name); k.err != nil {
		return k
	}
	k.Server, k.Name, k.ReadOnly = k.tool.Server, k.tool.Original, k.tool.readOnly
	k.Decision = r.decide(c, k.tool)
	if k.Decision == Denied {
		k.err = denied(k.tool)
	} else if c.loop != nil && !c.loop.offered[name] {
		k.Decision, k.err = Invalid, Usagef("%s is not among this conversation's tools", name)
	}
	return k
}

// run takes the call through the gates, runs it, and records what happened.
func (k *call) run(ctx context.Context) (json.RawMessage, error) {
	hooks := k.router.state.Load().Hooks
	var result json.RawMessage
	err := k.err
	if err == nil {
		err = k.admit(ctx, hooks)
	}
	if err == nil {
		k.Began = time.Now() // without the wait for a turn or a person
		k.caller.emit(Event{Type: "call", ID: k.id, Tool: k.Tool})
		result, err = k.send(ctx, hooks)
	} else if _, explained := errors.AsType[*mcpclient.CallError](err); !explained {
		err = fmt.Errorf("not run: %w", err)
	}
	if k.tool != nil {
		k.tool.server.release()
	}
	k.Duration, k.ResultBytes = time.Since(k.Began), len(result)
	if k.Decision.asks() { // the turn ended before anyone was asked
		k.Decision = Unapproved
	} else if err != nil && k.caller.loop != nil && slices.Contains([]Decision{Denied, Declined, Unapproved, Blocked}, k.Decision) {
		k.caller.loop.deny(Denial{k.Tool, k.Decision, err.Error()})
	}
	if k.router.opts.Record != nil {
		k.router.opts.Record(k.Record)
	}
	return result, err
}

// admit settles the arguments, then has them approved if they need it.
func (k *call) admit(ctx context.Context, hooks []Hook) error {
	arguments, err := k.tool.definition().Arguments(k.Arguments)
	if err != nil {
		k.Decision = Invalid
		return UsageError{err}
	}
	k.Arguments = arguments
	for _, hook := range hooks {
		arguments, err := hook.Before(ctx, k.Invocation)
		if err == nil && (rawjson.Check(arguments) != nil || rawjson.Kind(arguments) != '{') {
			err = errors.New("a hook returned arguments that are not a JSON object")
		}
		if err != nil {
			k.Decision = Blocked
			return err
		}
		k.Arguments = arguments
	}
	if k.Decision.asks() {
		k.Decision, err = k.router.approve(ctx, k.caller, k.tool, k.Invocation, k.Decision)
	}
	return err
}

func (k *call) send(ctx context.Context, hooks []Hook) (json.RawMessage, error) {
	var result json.RawMessage
	var err error
	if k.tool.server == nil {
		result, err = k.tool.run(ctx, k.caller, k.Arguments)
	} else {
		remote := k.caller.remote(k.tool.server, k.id, k.Tool)
		remote.Tool, remote.Arguments, remote.ReadOnly = k.tool.remote, k.Arguments, k.ReadOnly
		result, err = k.tool.server.client.Call(ctx, remote)
	}
	if lost, ok := errors.AsType[*mcpclient.CallError](err); ok {
		if lost.Sent {
			k.Outcome = "unknown"
		}
		return nil, err
	}
	if err != nil { // a refusal is the server's text too, so hooks see it
		result = textResult(err.Error(), true)
	}
	k.Outcome = "error"
	for _, hook := range hooks {
		if result, err = hook.After(ctx, k.Invocation, result); err == nil {
			err = rawjson.Check(result)
		}
		if err != nil {
			return nil, fmt.Errorf("%s ran, but its result is withheld: %w", k.Tool, err)
		}
	}
	if !rawjson.Bool(result, "isError") {
		k.Outcome = "ok"
	}
	return result, nil
}

// remote says who is asking, in mcpclient's terms.
func (c *Caller) remote(s *server, id, tool string) mcpclient.Call {
	call := mcpclient.Call{Caller: c, Timeout: c.Timeout}
	if c.Elicit != nil {
		call.Elicit = func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
			c.prompt.Lock()
			defer c.prompt.Unlock()
			return c.Elicit(ctx, s.Name, params)
		}
	}
	if c.Events != nil {
		call.Progress = func(params json.RawMessage) {
			text := string(rawjson.Get(params, "progress"))
			if total := rawjson.Get(params, "total"); !rawjson.Absent(total) {
				text += "/" + string(total)
			}
			c.Events(Event{Type: "progress", ID: id, Tool: tool, Text: strings.TrimSpace(text + " " + rawjson.Text(params, "message"))})
		}
	}
	return call
}

// textResult returns an MCP result of the bridge's own making.
func textResult(text string, isError bool) json.RawMessage {
	return fmt.Appendf(nil, `{"content":[%s],"isError":%t}`, translate.TextBlock(text), isError)
}
