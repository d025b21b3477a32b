package bridge_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const webSearch = `{"type":"web_search_20260318","name":"web_search"}`

func TestFurtherFieldsAreMergedAndSaved(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{
		Request: []byte(`{"output_config":{"effort":"low"},"metadata":{"user_id":"u"}}`),
		Betas:   []string{"first-beta"},
	}, "a")
	var j journal
	request := j.prompt("go")
	request.Model = "opus"
	request.Betas = []string{"second-beta"}
	request.Request = []byte(`{
		"output_config": {"format": {"type": "json_schema", "schema": {"type": "string"}}},
		"metadata": null,
		"tools": [` + webSearch + `]}`)
	r.run(request, write, done)
	r.run(j.prompt("go on"), done)

	for _, sent := range r.api.Requests() {
		testkit.Equal(t, sent.Model, "claude-opus-5-6")
		testkit.Equal(t, string(sent.OutputConfig), `{"effort":"low","format":{"type":"json_schema","schema":{"type":"string"}}}`)
		testkit.Expect(t, sent.Metadata == nil, "no metadata, got %s", sent.Metadata)
		testkit.Equal(t, sent.Header.Get("Anthropic-Beta"), "first-beta,second-beta,thinking-display-updates-2026-08-18")
		testkit.Has(t, sent.ToolNames(), "web_search", "a__write")
	}
}

func TestTheLoopsOwnFieldsCannotBeReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for fields, want := range map[string]string{
		`{"messages":[]}`:  `"messages" is the loop's own`,
		`{"mod\u0065l":1}`: "Request.Model",
		`{"stream":false}`: "always streams",
		`[]`:               "must be a JSON object",
		`{"tools":[{"name":"a__write","input_schema":{}}]}`:            "the API's own tools",
		`{"tools":[{"type":"web_search_20260318","name":"a__write"}]}`: "a second tool named a__write",
	} {
		_, err := r.try(nil, bridge.Request{Request: []byte(fields)}, done)
		testkit.Fails(t, err, want)
	}
	_, err := r.try(nil, bridge.Request{Betas: []string{"a\r\nX-Evil: 1"}}, done)
	testkit.Fails(t, err, "not the name of a beta")
	testkit.Equal(t, len(r.api.Requests()), 0)
}

func TestAChoiceThatTheAPIRefusesIsNotKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	var j journal
	r.run(j.prompt("go"), done)
	for _, wrong := range []bridge.Request{{Model: "typo"}, {Request: []byte(`{"typo":1}`)}} {
		wrong.Conversation = j.open()
		_, err := r.try(nil, wrong, done)
		testkit.Fails(t, err, "typo")
		testkit.Equal(t, len(r.api.Refusals()), 1)
		testkit.Equal(t, r.run(j.prompt("go on"), done).Text, "Done.")
	}
}

func TestAContainerIsCarriedAndAOneTimeTokenIsNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Betas: []string{"fallback-credit-2026-06-01"}}, "a")
	var j journal
	request := j.prompt("go")
	request.Request = []byte(`{"fallback_credit_token":"once"}`)
	r.run(request, with(write, func(t *standin.Turn) { t.Container = "container_1" }), done)
	r.run(j.prompt("go on"), done)

	var sent []string
	for _, request := range r.api.Requests() {
		sent = append(sent, string(request.FallbackCreditToken)+string(request.Container))
	}
	testkit.Equal(t, strings.Join(sent, " "), `"once" "container_1" "container_1"`)
}

func TestACallBeforeAFallbackIsVoid(t *testing.T) {
	const fallback = `{"type":"fallback","from":{"model":"claude-sonnet-5-6"},"to":{"model":"claude-sonnet-5-5"}}`
	turn := standin.Turn{Pause: 20 * time.Millisecond, Blocks: []standin.Block{
		{Name: "a__read", Input: `{"tag":"abandoned"}`},
		{Name: "a__write", Input: `{"tag":"abandoned"}`},
		{Raw: fallback},
		{Name: "a__write", Input: `{"tag":"kept"}`},
	}}
	t.Run("in the loop", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, bridge.Config{Request: []byte(`{"fallbacks":"default"}`), Betas: []string{"server-side-fallback-2026-07-01"}}, "a")
		r.run(bridge.Request{}, turn, done)
		testkit.Contains(t, r.events(), "kept", "!abandoned")
		testkit.Contains(t, r.lastRequest().Body, "did kept", "!abandoned")
	})
	t.Run("in a caller's own", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, bridge.Config{}, "a")
		const use = `{"type":"tool_use","id":%[1]q,"name":"a__write","input":{"tag":%[1]q}}`
		answer, err := r.Execute(t.Context(), nil, fmt.Appendf(nil, "[%s,%s,%s]", fmt.Sprintf(use, "abandoned"), fallback, fmt.Sprintf(use, "kept")))
		testkit.Contains(t, string(testkit.Must(answer, err))+r.events(), "kept", "!abandoned")
	})
}

func TestTheModelIsToldTheDateAndDirectoryUnlessThereIsSystemText(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	r.run(bridge.Request{Dir: "/the/project"}, done)
	testkit.Contains(t, r.lastRequest().System.String(), fmt.Sprint(time.Now().Year()), "/the/project")
	r.run(bridge.Request{Dir: "/the/project", System: "Be brief."}, done)
	testkit.Equal(t, r.lastRequest().System.String(), "Be brief.")
}

func TestTheAnswerIsTheLastTurns(t *testing.T) {
	remark := with(write, func(t *standin.Turn) { t.Blocks = append([]standin.Block{{Text: "A remark."}}, t.Blocks...) })
	for want, turns := range map[string][]standin.Turn{
		"":                              {remark, {}},
		"One " + standin.Paused + "two": {remark, stopping("pause_turn", standin.Say("One "+standin.Paused)), standin.Say("two")},
	} {
		testkit.Equal(t, newRig(t, bridge.Config{}, "a").run(bridge.Request{}, turns...).Text, want)
	}
}

func TestEventsCarryEachCallsInputAndResult(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Request: []byte(`{"tools":[` + webSearch + `]}`)}, "a")
	searched := standin.Turn{Blocks: []standin.Block{
		{Raw: fmt.Sprintf(serverCall, 1)},
		{Raw: `{"type":"web_search_tool_result","tool_use_id":"srvtoolu_1","content":[]}`},
		{Text: "Done."},
	}}
	var seen []string
	caller := &bridge.Caller{Yes: true, Events: func(event tool.Event) {
		if event.Type == tool.EventCall || event.Type == tool.EventResult {
			seen = append(seen, fmt.Sprintf("%s %s %s%s", event.Type, event.Tool, event.Input, event.Content))
		}
	}}
	testkit.Must(r.try(caller, bridge.Request{}, write, searched))
	testkit.Equal(t, strings.Join(seen, "\n"), `call a__write {"tag":"w"}
result a__write {"tag":"w"}[{"type":"text","text":"did w"}]
call web_search {"query":"q"}
result web_search {"query":"q"}[]`)
}

func TestOnlyRealCacheMarksAreCounted(t *testing.T) {
	t.Parallel()
	const mark = `"cache_control":{"type":"ephemeral"}`
	left, hour := agent.MarksLeft(
		[]byte(`[{"name":"t","input_schema":{"properties":{"access_control":{},"cache_control":{"ttl":"1h"}}}},{"name":"u",`+mark+`}]`),
		[]byte(`{"role":"assistant","content":[{"type":"tool_use","input":{"content":{`+mark+`}}},{"type":"text",`+mark+`}]}`),
	)
	testkit.Equal(t, fmt.Sprint(left, hour), "2 false")
}

func TestAMessageThatWillBeClearedIsNotMarked(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Betas: []string{"mid-conversation-system-clear-at-2026-08-21"}}, "a")
	r.api.Play(standin.Script(done))
	request := r.request()
	request.Prompt = ""
	request.Messages = []json.RawMessage{
		[]byte(`{"role":"user","content":"go"}`),
		[]byte(`{"role":"system","content":"Be brief.","clear_at":"next_user_message"}`),
	}
	testkit.Must(r.Run(t.Context(), nil, request))
	testkit.Expect(t, r.lastRequest().Messages[0].Content[0].CacheControl != nil, "a cache mark on the block")
}

func TestNoStoreLeavesNoResultBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	var reading string
	r.api.Play(func(request *standin.Request) standin.Turn {
		if len(request.Messages) == 1 {
			return standin.Use("a__big", `{"tag":"x","n":50000}`)
		}
		if _, rest, found := strings.Cut(request.Last().String(), `with id "`); found {
			reading = `{"id":"` + rest[:26] + `","offset":49000}`
			return standin.Use("bridge__read_result", reading)
		}
		return done
	})
	r.run(bridge.Request{NoStore: true})
	testkit.Contains(t, r.lastRequest().Last().String(), "xEND")
	testkit.Contains(t, r.execute("bridge__read_result", reading).String(), "no stored result")
}

func TestALongResultOfABrokenTurnIsNotKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	state := store.Dir(t.TempDir())
	r.Close()
	r.Router = testkit.Must(bridge.Open(r.cfg, bridge.Options{Results: state.Results()}))
	stored := func() int { return len(testkit.Must(filepath.Glob(state.Path("results", "*")))) }
	broken := standin.Use("a__big", `{"tag":"x","n":50000}`)
	broken.Break = "cut"
	broken.BeforeStop = func() { testkit.Eventually(t, "the early result", func() bool { return stored() == 1 }) }
	r.run(bridge.Request{}, broken, done)
	testkit.Equal(t, stored(), 0)
}
