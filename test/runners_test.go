package test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// holdThreeTurns has a client hold three user turns, and print the answer to each.
// Every turn has a call of the bridge's, then one of each side's, then the answer.
func holdThreeTurns(t *testing.T, client func(u *user, url string) string) {
	t.Parallel()
	u := filesUser(t)
	_, url := u.serve()
	const read = "files__read_text_file"
	var turns []standin.Turn
	for i := range 3 {
		path := testkit.Write(t, fmt.Sprint(u.dir, "/note", i), fmt.Sprint("note ", i))
		input := fmt.Sprintf(`{"path":%q}`, path)
		answer := standin.Say(fmt.Sprint("Answer ", i))
		turns = append(turns, standin.Use(read, input), standin.Use(read, input, "clock", "{}"), answer)
	}
	u.play(turns...)

	testkit.Equal(t, client(u, url), "Answer 0\nAnswer 1\nAnswer 2\n")
	testkit.Equal(t, strings.Join(u.api.Refusals(), "\n"), "")
	testkit.Equal(t, len(u.api.Requests()), len(turns))
	testkit.Equal(t, u.lastRequest().Last().String(), "note 2\nnoon")
	testkit.Equal(t, strings.Count(string(u.lastRequest().Body), `"signature"`), len(turns)-1)
}

func TestTypeScriptHelpers(t *testing.T) {
	t.Parallel()
	if out, err := tool(npmDir, npm(t, "tsc"), "--project", "."); err != nil {
		t.Fatalf("the clients do not type-check: %s", out)
	}
	for _, helper := range []string{"runner", "streaming-runner", "stream-helper"} {
		t.Run(helper, func(t *testing.T) {
			holdThreeTurns(t, func(u *user, url string) string {
				p := u.spawn("node", npmDir+"/runner.ts", url, helper)
				p.exits(0)
				return p.stdout.String()
			})
		})
	}
}

// A goRunner runs one user turn to its end, and returns the history and the last answer.
type goRunner func(*testing.T, *anthropic.BetaMessageService, anthropic.BetaToolRunnerParams) (
	[]anthropic.BetaMessageParam, *anthropic.BetaMessage)

func clockTool() []anthropic.BetaTool {
	tell := func(context.Context, struct{}) (anthropic.BetaToolResultBlockParamContentUnion, error) {
		text := &anthropic.BetaTextBlockParam{Text: "noon"}
		return anthropic.BetaToolResultBlockParamContentUnion{OfText: text}, nil
	}
	schema := []byte(`{"type":"object","properties":{}}`)
	return []anthropic.BetaTool{testkit.Must(toolrunner.NewBetaToolFromBytes("clock", "Tells the time.", schema, tell))}
}

func runWhole(t *testing.T, api *anthropic.BetaMessageService, params anthropic.BetaToolRunnerParams) (
	[]anthropic.BetaMessageParam, *anthropic.BetaMessage,
) {
	runner := api.NewToolRunner(clockTool(), params)
	answer, err := runner.RunToCompletion(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return runner.Messages(), answer
}

func runStreaming(t *testing.T, api *anthropic.BetaMessageService, params anthropic.BetaToolRunnerParams) (
	[]anthropic.BetaMessageParam, *anthropic.BetaMessage,
) {
	runner := api.NewToolRunnerStreaming(clockTool(), params)
	for events, err := range runner.AllStreaming(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range events {
			testkit.Equal(t, err, nil)
		}
	}
	return runner.Messages(), runner.LastMessage()
}

func TestGoToolRunners(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]goRunner{"whole": runWhole, "streaming": runStreaming} {
		t.Run(name, func(t *testing.T) {
			holdThreeTurns(t, func(_ *user, url string) string { return converseInGo(t, url, run) })
		})
	}
}

func converseInGo(t *testing.T, url string, run goRunner) string {
	client := anthropic.NewClient(
		option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(url),
		option.WithAPIKey("the-token"),
	)
	var params anthropic.BetaToolRunnerParams
	params.Model = "claude-sonnet-5-6"
	params.MaxTokens = 1000
	params.Thinking.OfAdaptive = &anthropic.BetaThinkingConfigAdaptiveParam{}
	params.Tools = []anthropic.BetaToolUnionParam{{OfMCPToolset: &anthropic.BetaMCPToolsetParam{MCPServerName: "files"}}}
	var answers strings.Builder
	for range 3 {
		prompt := anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Read the next note."))
		params.Messages = append(params.Messages, prompt)
		history, answer := run(t, &client.Beta.Messages, params)
		params.Messages = history
		answers.WriteString(answer.Content[len(answer.Content)-1].Text + "\n")
	}
	return answers.String()
}
