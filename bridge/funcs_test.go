package bridge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func withFuncs(cfg bridge.Config, funcs ...tool.Func) bridge.Config {
	cfg.Sources = map[string]tool.Source{"app": tool.Funcs(funcs...)}
	return cfg
}

func readOnly(f tool.Func) tool.Func {
	f.ReadOnly = true
	return f
}

type noInput struct{}

func says(name, text string) tool.Func {
	return tool.NewFunc(name, "", func(context.Context, noInput) (string, error) { return text, nil })
}

func TestAFunctionsSchemaArgumentsAndResults(t *testing.T) {
	t.Parallel()
	type order struct {
		ID    int64    `json:"id" jsonschema:"the order's number"`
		Notes []string `json:"notes,omitempty"`
	}
	r := newRig(t, withFuncs(bridge.Config{},
		tool.NewFunc("order", "Look an order up.", func(_ context.Context, in order) (order, error) { return in, nil }),
		tool.NewFunc("fail", "", func(context.Context, noInput) (int, error) { return 0, errors.New("out of stock") }),
		tool.NewFunc("blocks", "", func(context.Context, noInput) (tool.Result, error) {
			return tool.Result(`{"content":[{"type":"text","text":"one"},{"type":"text","text":"two"}]}`), nil
		}),
		tool.NewFunc("broken", "", func(context.Context, noInput) (tool.Result, error) { return tool.Result(`{"cont`), nil }),
	), "a")
	tools := testkit.Must(r.Tools(t.Context(), nil, bridge.DeferNever)).JSON()
	testkit.Equal(t, standin.Accepts(string(tools), `[{"role":"user","content":"hi"}]`), "")
	testkit.Contains(t, tools, `"a__echo"`, `"app__order"`, "the order's number", `"required":["id"]`)

	for name, c := range map[string]struct{ tool, input, want string }{
		"a large integer keeps its digits": {"app__order", `{"id":9007199254740993}`, `{"id":9007199254740993}`},
		"a missing argument":               {"app__order", `{}`, `missing properties: ["id"]`},
		"an unknown argument":              {"app__order", `{"id":1,"note":"x"}`, "not run: the arguments do not fit"},
		"an argument of the wrong type":    {"app__order", `{"id":"x"}`, "not run: the arguments do not fit"},
		"an error":                         {"app__fail", `{}`, "out of stock"},
		"a whole result":                   {"app__blocks", `{}`, "one\ntwo"},
		"a result that is not JSON":        {"app__broken", `{}`, "app__broken ran, but its result"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Contains(t, r.execute(c.tool, c.input).String(), c.want)
		})
	}
}

func TestAFunctionGetsItsCallersContext(t *testing.T) {
	t.Parallel()
	type userKey struct{}
	who := tool.NewFunc("who", "", func(ctx context.Context, _ noInput) (string, error) {
		return fmt.Sprint(ctx.Value(userKey{})), nil
	})
	wait := tool.NewFunc("wait", "", func(ctx context.Context, _ noInput) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	r := newRig(t, withFuncs(bridge.Config{}, readOnly(who), wait))
	r.api.Play(standin.Script(standin.Use("app__who", "{}"), done))
	testkit.Must(r.Run(context.WithValue(t.Context(), userKey{}, "tenant 7"), nil, r.request()))
	testkit.Equal(t, r.lastRequest().Last().String(), "tenant 7")

	result := testkit.Must(r.Call(t.Context(), &bridge.Caller{Timeout: time.Millisecond}, "app__wait", nil))
	testkit.Contains(t, result, "deadline exceeded", `"isError":true`)
}

func TestFunctionsFollowTheRules(t *testing.T) {
	t.Parallel()
	reaching := readOnly(says("reaching", "ran"))
	reaching.OpenWorld = true
	cfg := bridge.Config{Permissions: bridge.Permissions{Allow: []string{"app__allowed"}, Deny: []string{"app__denied"}}}
	r := newRig(t, withFuncs(cfg,
		readOnly(says("reading", "ran")), says("writing", "ran"), reaching, says("allowed", "ran"), says("denied", "ran")))
	for name, want := range map[string]string{
		"reading":  "ran",
		"allowed":  "ran",
		"writing":  "needs approval",
		"reaching": "needs approval",
		"denied":   "denied by the user's rules",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Must(r.try(nil, bridge.Request{}, standin.Use("app__"+name, "{}"), done))
			testkit.Contains(t, r.lastRequest().Last().String(), want)
		})
	}
}

// funcHook is a Hook made of two functions, which may be nil.
type funcHook struct {
	before func(tool.Invocation) (json.RawMessage, error)
	after  func(tool.Invocation) (json.RawMessage, error)
}

func (h funcHook) Before(_ context.Context, call tool.Invocation) (json.RawMessage, error) {
	if h.before == nil {
		return nil, nil
	}
	return h.before(call)
}

func (h funcHook) After(_ context.Context, call tool.Invocation, _ json.RawMessage) (json.RawMessage, error) {
	if h.after == nil {
		return nil, nil
	}
	return h.after(call)
}

func TestAHookThatReturnsNothingChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Hooks: []tool.Hook{funcHook{}}}, "a")
	testkit.Equal(t, r.execute("a__echo", `{"tag":"kept"}`).String(), `{"tag":"kept"}`)
}

func TestAPanicFailsItsCallAlone(t *testing.T) {
	t.Parallel()
	panicsOn := func(name string) func(tool.Invocation) (json.RawMessage, error) {
		return func(call tool.Invocation) (json.RawMessage, error) {
			if call.Name == name {
				panic("a bug in the hook")
			}
			return nil, nil
		}
	}
	buggy := tool.NewFunc("buggy", "", func(context.Context, noInput) (string, error) { panic("a bug in the function") })
	cfg := bridge.Config{
		Hooks:       []tool.Hook{funcHook{before: panicsOn("before"), after: panicsOn("after")}},
		Permissions: bridge.Permissions{Ask: []string{"app__asks"}},
	}
	r := newRig(t, withFuncs(cfg, readOnly(buggy), says("before", ""), says("after", ""), says("asks", "")), "a")
	c := &bridge.Caller{
		Yes:     true,
		Approve: func(context.Context, tool.Approval) (tool.Answer, error) { panic("a bug in the approver") },
		Elicit:  func(context.Context, string, json.RawMessage) (json.RawMessage, error) { panic("a bug in the form") },
		Events: func(event tool.Event) {
			if event.Type == tool.EventProgress {
				panic("a bug in the display")
			}
		},
	}
	for name, want := range map[string][]string{
		"app__buggy":  {"a bug in the function", "outcome is unknown"},
		"app__before": {"not run", "a bug in the hook"},
		"app__after":  {"ran, but its result is withheld", "a bug in the hook"},
		"app__asks":   {"not run", "a bug in the approver"},
		"a__elicit":   {"decline"},
	} {
		t.Run(name, func(t *testing.T) {
			turn := standin.Use(name, "{}", "a__progress", `{"n":1}`)
			testkit.Equal(t, testkit.Must(r.try(c, bridge.Request{}, turn, done)).Text, "Done.")
			results := r.lastRequest().Last()
			testkit.Contains(t, results[0].Content.String(), want...)
			testkit.Equal(t, results[1].Content.String(), "done")
		})
	}
}

func TestRunsThatShareACallerStillNeedApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	// The long run's write comes only after the short run has ended.
	longRunAsked, shortRunEnded := make(chan struct{}), make(chan struct{})
	r.api.Play(func(request *standin.Request) standin.Turn {
		if request.Last().String() != "long" {
			return done
		}
		close(longRunAsked)
		<-shortRunEnded
		return write
	})
	shared := new(bridge.Caller)
	var long sync.WaitGroup
	long.Go(func() {
		result := testkit.Must(r.try(shared, bridge.Request{Prompt: "long"}))
		testkit.Contains(t, fmt.Sprint(result.Denied), "a__write unapproved")
	})
	<-longRunAsked
	testkit.Must(r.try(shared, bridge.Request{Prompt: "short"}))
	testkit.Must(r.Call(t.Context(), shared, "a__write", []byte(`{"tag":"ordered"}`)))
	close(shortRunEnded)
	long.Wait()
	testkit.Equal(t, r.events(), "start ordered, end ordered")
}
