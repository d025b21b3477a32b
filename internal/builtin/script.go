package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/script"
)

// Scripts is the source of bridge__run_script. It implements [gate.Composer].
type Scripts struct {
	fixedTools
	gate   *gate.Gate
	limits atomic.Pointer[script.Limits]
	slots  chan struct{} // has an item for each script that runs
}

// scriptSlots is how many scripts of one scope run at once. Further ones wait.
const scriptSlots = 64

const scriptDescription = "Run the body of an async JavaScript function. " +
	"Use it to make many calls in one step, or to filter or join large results: " +
	"only what it returns or logs comes back. " +
	"For one or two calls, or where you must read each result to choose the next, call the tool directly. " +
	"`await tools.NAME(args)` calls any of your tools, loaded or not, and gives its structuredContent, " +
	"else its text as a string (JSON.parse it if it is JSON; blocks are joined by newlines); a failure throws. " +
	"`tools.NAME.raw(args)` gives the whole MCP result. Return an image block to see it. Promise.all overlaps reads. " +
	"No imports, files or network."

// OutputFollows ends the report of a failure, if the script had given something by then.
const OutputFollows = "\n\nIts output so far:"

const restartNotice = "Server %q was restarted, so whatever earlier calls set up in it is gone, " +
	"and a call to it failed or did not run."

// NewScripts returns the way to run scripts on g's tools. Its limits must be set.
func NewScripts(g *gate.Gate) *Scripts {
	s := &Scripts{gate: g, slots: make(chan struct{}, scriptSlots), fixedTools: newFixedTools(`{
		"name": "run_script",
		"description": ` + string(rawjson.String(scriptDescription)) + `,
		"inputSchema": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}}`)}
	s.listing.Tools[0].ReadOnly = false
	return s
}

// Limit sets the limits of later scripts.
func (s *Scripts) Limit(limits script.Limits) { s.limits.Store(&limits) }

// Call is not used, as the gate calls Compose.
func (*Scripts) Call(context.Context, tool.Call) (json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

// Compose runs a script. If that fails, the result also says which of its calls ran.
func (s *Scripts) Compose(ctx context.Context, call tool.Call, inner *gate.Inner) (json.RawMessage, error) {
	code := rawjson.Text(call.Arguments, "code")
	if strings.TrimSpace(code) == "" {
		return nil, errors.New(`"code" must be a string of JavaScript, such as: return await tools.NAME({})`)
	}
	host := &scriptHost{ctx: ctx, scripts: s, caller: call.Caller, inner: inner}
	blocks, err := s.run(ctx, code, rawjson.Get(call.Arguments, "args"), host)
	inner.Finish()
	switch {
	case err != nil:
		report := "The script failed: " + err.Error() + "\n\n" + host.ledger.String()
		if blocks != nil {
			report += OutputFollows
		}
		blocks = slices.Insert(blocks, 0, translate.TextBlock(report))
	case blocks == nil && inner.Authority.Origin == tool.Model:
		blocks = append(blocks, translate.TextBlock("The script returned and logged nothing.\n\n"+host.ledger.String()))
	}
	if inner.Authority.Origin == tool.Model {
		for _, server := range inner.Restarted() {
			blocks = append(blocks, translate.TextBlock(fmt.Sprintf(restartNotice, server)))
		}
	}
	return rawjson.Object{
		{Key: "content", Value: rawjson.Array(blocks...)},
		{Key: "isError", Value: rawjson.Marshal(err != nil)},
	}.JSON(), nil
}

// run runs a script once it has a slot.
func (s *Scripts) run(ctx context.Context, code string, args json.RawMessage, host *scriptHost) ([]json.RawMessage, error) {
	select {
	case s.slots <- struct{}{}:
	default:
		host.caller.Notify(fmt.Sprintf("the script waits for one of the %d that are running to end", scriptSlots))
		over := host.inner.Queued()
		select {
		case s.slots <- struct{}{}:
			over()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	defer func() { <-s.slots }()
	return script.Run(ctx, code, args, *s.limits.Load(), host)
}

// A scriptHost takes one script's calls to the gate. It implements [script.Host].
type scriptHost struct {
	ctx     context.Context
	scripts *Scripts
	caller  *tool.Caller
	inner   *gate.Inner
	ledger  ledger
}

// notInScripts are the tools that are of use only to a model.
var notInScripts = []string{ScriptTool, SearchTool}

func (h *scriptHost) Start(name string, arguments json.RawMessage, done func(script.Result, error)) {
	request := gate.Request{Name: name, Arguments: arguments, Coerce: definition.Coerce}
	if h.inner.Authority.Origin == tool.User {
		request.Coerce = checkOwn
	}
	if slices.Contains(notInScripts, name) {
		request.Refusal = tool.Usagef("a script cannot call %s; Object.keys(tools) has the tools that it can", name)
	}
	entry := h.ledger.add(name, arguments)
	h.inner.Add(request, func(ending gate.CallResult) {
		result := script.NewResult(ending.Result)
		done(result, ending.Err)
		entry.end(ending, result)
		var content json.RawMessage
		if h.caller.Activity {
			content = rawjson.Get(ending.Result, "content")
		}
		h.caller.Emit(tool.Event{
			Type:    tool.EventResult,
			ID:      ending.ID,
			Parent:  ending.Record.Parent,
			Tool:    name,
			Input:   arguments,
			Content: content,
			IsError: entry.outcome != tool.Succeeded,
			Text:    entry.failure,
			Millis:  float64(ending.Record.Duration.Microseconds()) / 1000,
		})
	})
}

// checkOwn treats the arguments in a user's own script as those of a call by that user.
func checkOwn(t *gate.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	checked, err := definition.Of(t).Check(arguments)
	return checked.Arguments, err
}

func (h *scriptHost) Environment() *environ.Environment { return h.caller.Environment }

func (h *scriptHost) Names() []string {
	g := h.scripts.gate
	view, err := g.View(h.ctx, h.caller, tool.ToShow)
	if err != nil {
		return nil // the script is being ended
	}
	var names []string
	for _, catalog := range view.Catalogs {
		for _, t := range catalog.Tools {
			if h.inner.Authority.Covers(t.FullName) && !g.Denies(h.caller, t) {
				names = append(names, t.FullName)
			}
		}
	}
	return names
}
