package bridge_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const scriptTool = "bridge__run_script"

func scriptInput(code string) string { return string(rawjson.With(nil, "code", rawjson.String(code))) }

func useScript(code string) standin.Turn { return standin.Use(scriptTool, scriptInput(code)) }

func TestEachCallOfAScriptIsApproved(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	var asked []string
	caller := &bridge.Caller{Approve: func(_ context.Context, call tool.Approval) (tool.Answer, error) {
		asked = append(asked, call.Tool+string(call.Arguments))
		if len(asked) == 1 {
			return tool.Answer{Choice: tool.Once}, nil
		}
		return tool.Answer{Choice: tool.No}, nil
	}}
	script := useScript(`await tools.a__echo(); for (const n of [1, 2]) await tools.a__write({tag: "w" + n})`)
	result := testkit.Must(r.try(caller, bridge.Request{}, script, done))
	testkit.Equal(t, strings.Join(asked, " "), `a__write{"tag":"w1"} a__write{"tag":"w2"}`)
	testkit.Equal(t, r.events(), "start w1, end w1")
	testkit.Equal(t, len(result.Denied), 1)
}

func TestAFailedScriptsQuestionIsWithdrawn(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	untilAsked := tool.NewFunc("wait", "", func(context.Context, noInput) (string, error) {
		<-asked
		return "", nil
	})
	cfg := withFuncs(bridge.Config{Permissions: bridge.Permissions{Ask: []string{"a__read"}}}, readOnly(untilAsked))
	r := newRig(t, cfg, "a")
	caller := &bridge.Caller{Approve: func(ctx context.Context, _ tool.Approval) (tool.Answer, error) {
		close(asked) // it panics at a second question
		<-ctx.Done()
		return tool.Answer{Choice: tool.Once}, nil
	}}
	script := useScript(`tools.a__read({tag: "1"}); tools.a__read({tag: "2"}); await tools.app__wait(); throw "stop"`)
	result := testkit.Must(r.try(caller, bridge.Request{}, script, done))
	testkit.Contains(t, r.lastRequest().Last().String(), "failed: stop", "No other call ran")
	testkit.Equal(t, r.events(), "")
	testkit.Equal(t, len(result.Denied), 0)
}

func TestAScriptWaitsUntilItsTurnCounts(t *testing.T) {
	t.Parallel()
	script := standin.Block{Name: scriptTool, Input: scriptInput(`await tools.a__write({tag: "early"})`)}
	more := standin.Block{Text: "and"}
	fallback := standin.Block{Raw: `{"type":"fallback","from":{"model":"claude-sonnet-5-6"},"to":{"model":"claude-sonnet-5-5"}}`}
	for name, turn := range map[string]standin.Turn{
		"cut":      {Blocks: []standin.Block{script, more}, Break: "cut"},
		"refused":  {Blocks: []standin.Block{script, more}, Stop: "refusal"},
		"fallback": {Blocks: []standin.Block{script, more, fallback, {Name: "a__echo", Input: "{}"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := bridge.Config{Request: []byte(`{"fallbacks":"default"}`), Betas: []string{"server-side-fallback-2026-07-01"}}
			r := newRig(t, cfg, "a")
			r.execute("a__echo", "{}") // so that the server is ready
			turn.Pause = 100 * time.Millisecond
			_, _ = r.try(&bridge.Caller{Yes: true}, bridge.Request{}, turn, done)
			testkit.Above(t, len(r.api.Requests()), 0)
			testkit.Equal(t, r.events(), "")
		})
	}
}

func TestAScriptsLongOutputStaysUnderTheRulesOfItsTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	short := r.execute(scriptTool, scriptInput(`return tools.a__big({tag: "x", n: 100000})`)).String()
	testkit.Below(t, len(short), 50_000)
	id := regexp.MustCompile(`"[^"]+"`).FindString(short)
	if id == "" {
		t.Fatalf("no id in %s", strings.ReplaceAll(short, "xx", ""))
	}
	read := []byte(`{"id":` + id + "}")
	testkit.Contains(t, testkit.Must(r.Call(t.Context(), nil, "bridge__read_result", read)), "START")
	denied := &bridge.Caller{Deny: []string{"a__big"}}
	testkit.Contains(t, testkit.Must(r.Call(t.Context(), denied, "bridge__read_result", read)), "a__big is denied", "!START")
}

func TestAToolThatAScriptTurnsOnIsOfferedAfterIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	r.run(bridge.Request{}, useScript(`await tools.a__grow({tag: "fresh"}); await tools.a__fresh({tag: "early"})`), done)
	testkit.Contains(t, r.lastRequest().Last().String(), "a__fresh is not among this conversation's tools")
	testkit.Has(t, r.lastRequest().ToolNames(), "a__fresh")
	testkit.Equal(t, r.events(), "")
}

func TestAScriptThatKeepsFailingEndsTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	_, _ = r.try(nil, bridge.Request{}, useScript(`await tools.a__fail()`))
	byScript := len(r.api.Requests())
	_, _ = r.try(nil, bridge.Request{}, standin.Use("a__fail", "{}"))
	testkit.Equal(t, len(r.api.Requests()), 2*byScript)
}

func TestADenyRuleTurnsScriptsOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Permissions: bridge.Permissions{Deny: []string{"run_*"}}}, "a")
	r.run(bridge.Request{}, done)
	testkit.Equal(t, r.lastRequest().Tool(scriptTool), nil)
	_, err := r.Script(t.Context(), nil, "return 1")
	testkit.Fails(t, err, "bridge__run_script is denied")
}
