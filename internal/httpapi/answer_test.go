package httpapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func (r *rig) client(options ...option.RequestOption) anthropic.Client {
	always := []option.RequestOption{
		option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(r.url),
		option.WithAPIKey("token"),
		option.WithMaxRetries(0),
	}
	return anthropic.NewClient(append(always, options...)...)
}

// opening is a first request with a toolset and a tool of the caller's own.
func opening() anthropic.BetaMessageNewParams {
	schema := anthropic.BetaToolInputSchemaParam{Properties: map[string]any{}}
	return anthropic.BetaMessageNewParams{
		Model:     "claude-sonnet-5-6",
		MaxTokens: 99,
		Messages:  []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("go"))},
		Tools: []anthropic.BetaToolUnionParam{
			{OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: "a"}},
			{OfTool: &anthropic.BetaToolParam{Name: "mine", InputSchema: schema}},
		},
	}
}

func wholeAndStreamed(t *testing.T, test func(t *testing.T, r *rig, stream bool)) {
	for _, stream := range []bool{false, true} {
		t.Run(fmt.Sprint("stream=", stream), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, bridge.Limits{}, 0), stream)
		})
	}
}

func TestAStreamedCallStartsWithItsInput(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	r.api.Play(standin.Script(standin.Use("a__echo", `{"n":1}`), standin.Say("Done.")))
	got := r.send("/v1/messages", request(toolsetA, hello, `,"stream":true`))
	testkit.Contains(t, got.body, `"server_name":"a","input":{"n":1}`, "!input_json_delta")
}

func TestCallsBeforeAFallbackAreNotShown(t *testing.T) {
	t.Parallel()
	wholeAndStreamed(t, func(t *testing.T, r *rig, stream bool) {
		const fallback = `{"type":"fallback","from":{"model":"claude-sonnet-5-6"},"to":{"model":"claude-sonnet-5-6"}}`
		r.api.Play(standin.Script(standin.Use("a__echo", "{}"), standin.Turn{Blocks: []standin.Block{
			{Name: "mine", Input: `{"tag":"abandoned"}`},
			{Name: "a__write", Input: `{"tag":"abandoned"}`},
			{Text: "So far."},
			{Raw: fallback},
			{Name: "a__echo", Input: `{"tag":"kept"}`},
		}}, standin.Say("Done.")))
		client := r.client(option.WithJSONSet("fallbacks", "default"))
		params := opening()
		params.Betas = []anthropic.AnthropicBeta{"server-side-fallback-2026-07-01"}
		message := testkit.Must(create(client, params, stream))
		var types []string
		for _, block := range message.Content {
			types = append(types, block.Type)
		}
		types = slices.DeleteFunc(types, func(kind string) bool { return kind == "thinking" })
		const call = "mcp_tool_use mcp_tool_result"
		testkit.Equal(t, strings.Join(types, " "), call+" text fallback "+call+" text")
		testkit.Contains(t, message.RawJSON(), `"input":{"tag":"kept"}`, "!abandoned")
		turn := rawjson.List(rawjson.Get(r.last().Body, "messages"))[3]

		params.Messages = append(params.Messages, message.ToParam(), params.Messages[0])
		testkit.Must(create(client, params, stream))
		unfolded := rawjson.List(rawjson.Get(r.last().Body, "messages"))[3]
		testkit.Equal(t, string(rawjson.Canonical(unfolded)), string(rawjson.Canonical(turn)))
	})
}

func TestTheContainerOfAnyTurnReachesTheCaller(t *testing.T) {
	t.Parallel()
	wholeAndStreamed(t, func(t *testing.T, r *rig, stream bool) {
		for at := range 3 {
			turns := []standin.Turn{standin.Use("a__echo", "{}"), standin.Use("a__echo", "{}"), standin.Say("Done.")}
			turns[at].Container = fmt.Sprint("container_", at)
			r.api.Play(standin.Script(turns...))
			message := testkit.Must(create(r.client(), opening(), stream))
			testkit.Equal(t, message.Container.ID, turns[at].Container)
		}
	})
}
