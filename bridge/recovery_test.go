package bridge_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	smallModel = "claude-haiku-4-5" // 200K tokens, and no compaction
	serverCall = `{"type":"server_tool_use","id":"srvtoolu_%d","name":"web_search","input":{"query":"q"}}`
)

func stopping(reason string, turn standin.Turn) standin.Turn {
	return with(turn, func(t *standin.Turn) { t.Stop = reason })
}

func times(count int, name, input string) standin.Turn {
	return standin.Use(slices.Repeat([]string{name, input}, count)...)
}

func pdfResult(pages int, text string) string {
	data := base64.StdEncoding.EncodeToString(standin.PDF(pages, text))
	const shape = `{"result":{"content":[{"type":"resource","resource":{"uri":"file:///a.pdf","mimeType":"application/pdf","blob":%q}}]}}`
	return fmt.Sprintf(shape, data)
}

func attached(text string) []json.RawMessage {
	data := base64.StdEncoding.EncodeToString(standin.PDF(1, text))
	const shape = `{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":%q}}]}`
	return []json.RawMessage{fmt.Appendf(nil, shape, data)}
}

// A journal continues a conversation as the command does: from its saved entries alone.
type journal struct{ entries []agent.Entry }

func (j *journal) open() *bridge.Conversation {
	conversation := new(bridge.Conversation)
	for _, entry := range j.entries {
		if err := conversation.Replay(entry); err != nil {
			panic(err)
		}
	}
	conversation.Save = func(entry agent.Entry) error {
		j.entries = append(j.entries, agent.Entry{Kind: entry.Kind, Value: slices.Clone(entry.Value)})
		return nil
	}
	return conversation
}

func (j *journal) prompt(text string) bridge.Request {
	return bridge.Request{Conversation: j.open(), Prompt: text}
}

// summarizing plays turns, and answers a request for a summary in words.
func summarizing(turns ...standin.Turn) standin.Model {
	script := standin.Script(turns...)
	return func(request *standin.Request) standin.Turn {
		if strings.HasPrefix(request.Last().String(), "Summarize this conversation") {
			return standin.Say("What happened so far.")
		}
		return script(request)
	}
}

func TestAConversationCanAlwaysGoOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	ids := 0
	drawTurn := func(t *rapid.T) standin.Turn {
		ids++
		searching := standin.Turn{Blocks: []standin.Block{{Text: "I search."}, {Raw: fmt.Sprintf(serverCall, ids)}}}
		return rapid.SampledFrom([]standin.Turn{
			done, write, {}, standin.Say(" \n"),
			stopping("refusal", write),
			stopping("max_tokens", standin.Turn{}),
			stopping("max_tokens", standin.Use("a__write", `{"tag":`)),
			stopping("max_tokens", searching),
			stopping("model_context_window_exceeded", write),
			with(write, func(t *standin.Turn) { t.Break = "cut" }),
			with(write, func(t *standin.Turn) { t.Tokens = 180_000 }),
			standin.Use("a__big", `{"tag":"`+standin.Declined+`","n":1}`),
			standin.Use("a__raw", pdfResult(1, standin.Unreadable), "a__raw", pdfResult(1, "fine")),
			times(3, "a__raw", pdfResult(90, "long")),
			times(22, "a__big", `{"tag":"x","n":39000}`),
			standin.Use("a__grow", fmt.Sprintf(`{"tag":"new%d"}`, ids)),
		}).Draw(t, "turn")
	}
	rapid.Check(t, func(t *rapid.T) {
		var j journal
		for range rapid.IntRange(1, 3).Draw(t, "runs") {
			request := j.prompt(rapid.SampledFrom([]string{"go", "go", standin.Declined}).Draw(t, "prompt"))
			request.Model = rapid.SampledFrom([]string{smallModel, "claude-unpriced-1"}).Draw(t, "model")
			request.Request = []byte(`{"tools":[{"type":"web_search_20260318","name":"web_search"}]}`)
			request.Limits = bridge.Limits{MaxTurns: rapid.IntRange(1, 3).Draw(t, "turns")}
			if rapid.IntRange(0, 5).Draw(t, "attachment") == 0 {
				request.Messages = attached(standin.Unreadable)
			}
			turns := rapid.SliceOfN(rapid.Custom(drawTurn), 1, 3).Draw(t, "answers")
			r.api.Play(summarizing(append(turns, done)...))
			_, _ = r.try(&bridge.Caller{Yes: true}, request) // it may end in any way
		}
		// A result that the model has not seen yet may be what it declines, and that takes one more prompt.
		r.api.Play(summarizing(done))
		var result *bridge.Result
		for tries := 0; result == nil || result.StopReason == "refusal" && tries < 2; tries++ {
			var err error
			if result, err = r.try(nil, j.prompt("something else")); err != nil {
				t.Fatal(err)
			}
		}
		if refusals := r.api.Refusals(); result.Text != "Done." || refusals != nil {
			t.Fatalf("it ended with %q (%s), after the invalid requests %q", result.Text, result.Reason, refusals)
		}
	})
}

func TestADeclinedPromptIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	var j journal
	r.run(j.prompt("the first"), done)
	declining := standin.Use("a__write", `{"tag":"`+standin.Declined+`"}`)
	testkit.Equal(t, r.run(j.prompt("the second"), declining).StopReason, "refusal")
	testkit.Equal(t, r.run(j.prompt("the third "+standin.Declined), done).StopReason, "refusal")

	testkit.Equal(t, r.run(j.prompt("the fourth"), done).Text, "Done.")
	testkit.Contains(t, r.lastRequest().Body, "the first", "!the second", "its calls stand: a__write", "!the third", "the fourth")
}

func TestARejectedFileBecomesANote(t *testing.T) {
	for name, turn := range map[string]standin.Turn{
		"unreadable":     standin.Use("a__raw", pdfResult(1, "fine"), "a__raw", pdfResult(1, standin.Unreadable)),
		"too many pages": times(8, "a__raw", pdfResult(90, "long")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bridge.Config{Model: smallModel}, "a")
			var notices []string
			caller := &bridge.Caller{Yes: true, Events: func(event tool.Event) {
				if event.Type == tool.EventNotice {
					notices = append(notices, event.Text)
				}
			}}
			testkit.Equal(t, testkit.Must(r.try(caller, bridge.Request{}, turn, done)).Text, "Done.")
			results := r.lastRequest().Last()
			testkit.Equal(t, results[0].Content[len(results[0].Content)-1].Type, "document")
			testkit.Contains(t, results[1].Content.String(), "A file is left out")
			testkit.Contains(t, strings.Join(notices, "\n"), "files are left out")
		})
	}
}

func TestARejectedPromptIsAnErrorAndCostsNoHistory(t *testing.T) {
	for name, request := range map[string]bridge.Request{
		"its file is unreadable": {Messages: attached(standin.Unreadable)},
		"it is too long":         {Prompt: strings.Repeat("long ", 200_000)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bridge.Config{Model: smallModel}, "a")
			var j journal
			r.run(j.prompt("the first"), write, done)
			request.Conversation = j.open()
			_, err := r.try(nil, request, done)
			testkit.Fails(t, err, "this one is left out")

			r.run(j.prompt("the next"), done)
			testkit.Contains(t, r.lastRequest().Body, "the first", "did w", "the next", "!long long", "!document")
		})
	}
}

func TestATurnsResultsAreBoundedTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Model: smallModel}, "a")
	r.run(bridge.Request{}, times(22, "a__big", `{"tag":"x","n":39000}`), done)
	testkit.Expect(t, r.api.Rejections() == nil, "no rejections, got %v", r.api.Rejections())
	results := r.lastRequest().Last()
	testkit.Below(t, len(results.String()), 160_000)

	shortened := results[slices.IndexFunc(results, func(p standin.Part) bool { return len(p.Content.String()) < 2000 })]
	_, rest, _ := strings.Cut(shortened.Content.String(), `with id "`)
	testkit.Contains(t, r.execute("bridge__read_result", `{"id":"`+rest[:26]+`","offset":30000}`).String(), "xEND")
}

func TestAHistoryThatOutgrewTheModelLosesItsOlderHalf(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	var j journal
	large := times(5, "a__big", `{"tag":"x","n":39000}`)
	r.run(j.prompt("the task"), large, large, large, large, large, large, done)

	request := j.prompt("go on")
	request.Model = smallModel
	r.api.Play(summarizing(done))
	testkit.Equal(t, r.run(request).Text, "Done.")
	testkit.Contains(t, r.lastRequest().Messages[0].Content.String(), "the task", "Earlier messages are left out")
}

func TestASummary(t *testing.T) {
	full := with(write, func(t *standin.Turn) { t.Tokens = 180_000 })
	request := bridge.Request{
		Limits:  bridge.Limits{MaxTokens: 500},
		Request: []byte(`{"output_config":{"format":{"type":"json_schema","schema":{"type":"string"}}}}`),
	}
	t.Run("is asked for in words where the model has no compaction", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, bridge.Config{Model: smallModel}, "a")
		r.api.Play(summarizing(full, done))
		testkit.Equal(t, r.run(request).Text, "Done.")
		testkit.Contains(t, r.api.Requests()[1].Body, `"max_tokens":16000`, "!json_schema")
		testkit.Contains(t, r.lastRequest().Body, "What happened so far.", `"max_tokens":500`, "json_schema", "!did w")
	})
	t.Run("is asked for again with instructions if it stops for a call", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, bridge.Config{Model: "claude-unpriced-1"}, "a")
		r.api.Summarize(standin.Script(standin.Turn{Stop: "tool_use"}, standin.Say("A summary.")))
		r.run(request, full, done)
		testkit.Contains(t, string(r.api.Requests()[2].Compaction), "call no tool")
		testkit.Equal(t, r.lastRequest().Messages[0].Content[0].Type, "compaction")
	})
}

func TestAGatewayWithoutDeferralGetsEveryTool(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Limits: bridge.Limits{DeferAbove: 2}}, "a")
	r.api.RefuseDeferral()
	var j journal
	search := standin.Use("bridge__search_tools", `{"query":"a__write"}`)
	r.run(j.prompt("go"), search, write, done)
	r.run(j.prompt("again"), search, done)
	testkit.Equal(t, len(r.api.Rejections()), 1)
	testkit.Contains(t, r.lastRequest().Last().String(), "Loaded tools: a__write")
}

func TestToolsThatACallTurnsOnAreAddedAsDeferred(t *testing.T) {
	for name, test := range map[string]struct {
		deferAbove int
		loading    standin.Turn
	}{
		"bridge__search_tools": {2, standin.Use("bridge__search_tools", `{"query":"a__newcomer"}`)},
		"bridge__read_result":  {100, standin.Use("bridge__read_result", `{"id":"load:a__newcomer"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bridge.Config{Limits: bridge.Limits{DeferAbove: test.deferAbove}}, "a")
			result := r.run(bridge.Request{}, standin.Use("a__grow", `{"tag":"newcomer"}`), test.loading, standin.Use("a__newcomer", "{}"), done)
			requests := r.api.Requests()
			testkit.Contains(t, requests[1].Last().String(), "New tools: a__newcomer", name)
			testkit.Expect(t, requests[1].Tool("a__newcomer").Deferred, "a__newcomer to be deferred")
			testkit.Equal(t, requests[2].Last()[0].Content[0].Type, "tool_reference")
			testkit.Expect(t, !requests[3].Last()[0].IsError, "no error, got %+v", requests[3].Last()[0])
			testkit.Equal(t, result.Turns, len(requests))
		})
	}
}
