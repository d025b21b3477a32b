package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/registry"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="

var anyBlock = rapid.SampledFrom([]standin.Block{
	{Text: "Let me <see> & €."},
	{Name: "a__echo", Input: `{"n":12,"z":"<é>"}`}, {Name: "a__fail", Input: "{}"}, {Name: "a__nothing", Input: "{}"}, {Name: registry.Name("a", "no.such"), Input: "{}"}, {Name: "b__write", Input: "{}"},
	{Name: registry.Name("a", "odd.write"), Input: "{}"}, {Name: "a__big", Input: `{"n":900,"tag":"€"}`}, {Name: "mine", Input: "{}"},
	{Name: "bridge__search_tools", Input: `{"query":"echo"}`}, {Name: "bridge__search_tools", Input: `{"query":"zzz"}`},
	{Name: "a__raw", Input: `{"result":{"content":[{"data":"` + pixel + `","type":"image"},{"resource":{"blob":"JVBERi0lJUVPRg=="},"type":"resource"}]}}`},
})

var marks = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"\}`)

// The official SDK carries each answer back. Whatever the turns were, every
// upstream request must then extend the one before it.
func TestUnfoldingGivesTheOriginalTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{MaxTurns: 3, InlineBytes: 1000, Repeats: 100}, 0)
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(r.url), option.WithAPIKey("token"), option.WithMaxRetries(0))
	rapid.Check(t, func(p *rapid.T) {
		var turns []standin.Turn
		for _, blocks := range rapid.SliceOfN(rapid.SliceOfN(anyBlock, 1, 3), 1, 4).Draw(p, "turns") {
			turns = append(turns, standin.Turn{Blocks: blocks})
		}
		r.api.Play(standin.Script(append(turns, standin.Say("Done."))...))
		params := anthropic.BetaMessageNewParams{
			Model: "claude-sonnet-5-6", MaxTokens: 99, Betas: []anthropic.AnthropicBeta{rapid.SampledFrom([]anthropic.AnthropicBeta{"mcp-client-2025-11-20", "mcp-client-2026-11-21"}).Draw(p, "beta")},
			Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("go"))},
			Tools: []anthropic.BetaToolUnionParam{
				{OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: "a"}}, {OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: "b"}},
				{OfTool: &anthropic.BetaToolParam{Name: "mine", InputSchema: anthropic.BetaToolInputSchemaParam{Properties: map[string]any{}}}},
			},
		}
		before := len(r.api.Requests())
		for len(r.api.Requests()) < before+len(turns)+2 {
			message, err := create(client, params, rapid.Bool().Draw(p, "stream"))
			if err != nil {
				p.Fatal(err)
			}
			params.Messages = append(params.Messages, message.ToParam())
			var next []anthropic.BetaContentBlockParamUnion
			for _, block := range message.Content {
				if block.Type == "tool_use" {
					next = append(next, anthropic.NewBetaToolResultBlock(block.ID, "mine is done", false))
				}
			}
			if message.StopReason == "end_turn" {
				next = append(next, anthropic.NewBetaTextBlock("more"))
			}
			if next != nil {
				params.Messages = append(params.Messages, anthropic.NewBetaUserMessage(next...))
			}
		}
		var earlier []string
		for _, request := range r.api.Requests()[before:] {
			var body struct {
				Tools, System json.RawMessage
				Messages      []standin.Message
			}
			_ = json.Unmarshal(marks.ReplaceAll(request.Body, nil), &body)
			parts := []string{string(body.Tools), string(body.System)}
			for _, message := range body.Messages {
				text, _ := json.Marshal(message)
				parts = append(parts, string(text))
			}
			if len(parts) <= len(earlier) || !slices.Equal(parts[:len(earlier)], earlier) {
				p.Fatal(fmt.Sprint(strings.Join(earlier, "\n"), "\nbecame\n", strings.Join(parts, "\n")))
			}
			earlier = parts
		}
	})
}

func create(client anthropic.Client, params anthropic.BetaMessageNewParams, stream bool) (*anthropic.BetaMessage, error) {
	if !stream {
		return client.Beta.Messages.New(context.Background(), params)
	}
	message := new(anthropic.BetaMessage)
	events := client.Beta.Messages.NewStreaming(context.Background(), params)
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return nil, err
		}
	}
	return message, events.Err()
}
