package test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A speaker makes a conversation's next request, and returns the answer's block types and stop reason.
type speaker func() string

func typescriptSpeaker(u *user, url string, stream bool) speaker {
	p := u.prepare("node", npmDir+"/conversation.ts", url, map[bool]string{true: "stream", false: "whole"}[stream])
	p.Stdin = nil
	stdin := testkit.Must(p.StdinPipe())
	testkit.Equal(u.t, p.Start(), nil)
	u.t.Cleanup(func() {
		_ = stdin.Close()
		p.exits(0)
	})
	return func() string {
		before := p.stdout.String()
		_, _ = io.WriteString(stdin, "\n")
		testkit.Eventually(u.t, "an answer", func() bool { return p.stdout.String() != before || strings.Contains(p.stderr.String(), "Error") })
		return strings.TrimSpace(p.stdout.String()[len(before):])
	}
}

func goSpeaker(u *user, url string, stream bool) speaker {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey("the-token"), option.WithMaxRetries(0))
	params := anthropic.BetaMessageNewParams{
		Model: "claude-sonnet-5-6", MaxTokens: 1000, Betas: []anthropic.AnthropicBeta{"mcp-client-2026-09-15"},
		Thinking: anthropic.BetaThinkingConfigParamUnion{OfAdaptive: &anthropic.BetaThinkingConfigAdaptiveParam{}},
		Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Compare the notes."))},
		Tools: []anthropic.BetaToolUnionParam{
			{OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: "files"}},
			{OfTool: &anthropic.BetaToolParam{Name: "clock", InputSchema: anthropic.BetaToolInputSchemaParam{Properties: object{}}}},
		},
	}
	return func() (types string) {
		message := new(anthropic.BetaMessage)
		if stream {
			events := client.Beta.Messages.NewStreaming(u.t.Context(), params)
			for events.Next() {
				testkit.Equal(u.t, message.Accumulate(events.Current()), nil)
			}
			testkit.Equal(u.t, events.Err(), nil)
		} else {
			message = testkit.Must(client.Beta.Messages.New(u.t.Context(), params))
		}
		next := anthropic.NewBetaTextBlock("Again.")
		for _, block := range message.Content {
			if types += block.Type + " "; block.Type == "tool_use" {
				next = anthropic.NewBetaToolResultBlock(block.ID, "noon", false)
			}
		}
		params.Messages = append(params.Messages, message.ToParam(), anthropic.NewBetaUserMessage(next))
		return types + string(message.StopReason)
	}
}

// converse holds three requests, and calls between after the first.
func converse(u *user, speak speaker, between func()) {
	read := func(name string) string {
		return fmt.Sprintf(`{"path":%q}`, testkit.Write(u.t, u.dir+"/"+name, "text of "+name))
	}
	const tool = "files__read_text_file"
	u.play(standin.Use(tool, read("a"), tool, read("b")), standin.Use(tool, read("c"), "clock", "{}"), done, standin.Use(tool, read("d")), done)
	testkit.Equal(u.t, speak(), "mcp_tool_listing thinking mcp_tool_use mcp_tool_use mcp_tool_result mcp_tool_result thinking mcp_tool_use tool_use mcp_tool_result tool_use")
	before := u.lastRequest().Usage
	between()
	testkit.Equal(u.t, speak(), "thinking text end_turn")
	testkit.Equal(u.t, u.lastRequest().Last().String(), "text of c\nnoon")
	testkit.AtLeast(u.t, u.lastRequest().Usage.CacheRead, before.CacheRead+before.CacheWrite)
	testkit.Above(u.t, before.CacheRead, 0)
	testkit.Equal(u.t, speak(), "thinking mcp_tool_use mcp_tool_result thinking text end_turn")
}

func filesUser(t *testing.T) *user {
	files := npm(t, "mcp-server-filesystem")
	u := newUser(t)
	u.configure(object{"files": object{"command": files, "args": []string{"."}}}, nil)
	return u
}

var speakers = map[string]func(*user, string, bool) speaker{"TypeScript": typescriptSpeaker, "Go": goSpeaker}

func TestOfficialSDKs(t *testing.T) {
	t.Parallel()
	u := filesUser(t)
	_, url := u.serve()
	for _, newSpeaker := range speakers {
		for _, stream := range []bool{true, false} {
			converse(u, newSpeaker(u, url, stream), func() {})
		}
	}
}
