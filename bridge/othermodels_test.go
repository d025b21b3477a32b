package bridge_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func attaching(block string) []json.RawMessage {
	return []json.RawMessage{[]byte(`{"role":"user","content":[` + block + `]}`)}
}

func pdfOf(pages int) string {
	data := base64.StdEncoding.EncodeToString(standin.PDF(pages, "Figs"))
	return `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + data + `"}}`
}

func TestAnotherModelLoadsToolsWithoutReferences(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Limits: bridge.Limits{DeferAbove: 2}}, "a")
	request := bridge.Request{Model: standin.Local, Conversation: new(bridge.Conversation)}
	r.run(request, standin.Use("bridge__search_tools", `{"query":"a__echo"}`), standin.Use("a__echo", "{}"), done)
	requests := r.api.Requests()
	testkit.Has(t, requests[0].ToolNames(), "!a__echo")
	testkit.Has(t, requests[1].ToolNames(), "a__echo")
	testkit.Contains(t, requests[1].Last().String(), "Loaded tools: a__echo")

	r.run(request, done)
	testkit.Equal(t, len(r.lastRequest().Tools), len(requests[1].Tools))
}

func TestAnotherModelGetsFilesAsText(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	conversation := new(bridge.Conversation)
	r.run(bridge.Request{Conversation: conversation, Messages: attaching(pdfOf(1))}, done)

	notes := `{"type":"document","title":"notes.txt","source":{"type":"text","media_type":"text/plain","data":"Buy figs."}}`
	r.run(bridge.Request{Model: standin.Local, Conversation: conversation, Messages: attaching(notes)}, done)
	testkit.Contains(t, rawjson.Get(r.lastRequest().Body, "messages"), "notes.txt", "Buy figs.", "takes no pdfs")
	testkit.Contains(t, conversation.Messages[0], "application/pdf")
}

func TestFilesThatAModelCannotTakeCostNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Models: map[string]claude.Model{"ours": {SameAs: "claude-haiku-4-5"}}}, "a")
	for model, want := range map[string]string{
		standin.Local:      "not known to take pdfs",
		"claude-haiku-4-5": "101 pages of PDF, and claude-haiku-4-5 takes 100",
		"ours":             "ours takes 100",
	} {
		_, err := r.try(nil, bridge.Request{Model: model, Messages: attaching(pdfOf(101))}, done)
		testkit.Fails(t, err, want)
	}
	testkit.Equal(t, len(r.api.Requests()), 0)
	testkit.Equal(t, r.run(bridge.Request{Messages: attaching(pdfOf(101))}, done).Text, "Done.")
}

func TestEveryServersFullContextIsMended(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	long := standin.Use("a__echo", fmt.Sprintf(`{"text":%q}`, strings.Repeat("word ", 2000)))
	for _, full := range []standin.Turn{
		{Status: 400, Body: `{"message":"Input is too long for requested model."}`},
		{Status: 400, Body: `{"error":{"message":"request (9000 tokens) exceeds the available context size (4096 tokens)"}}`},
		{Status: 500, Body: `{"error":{"message":"the request exceeds the available context size"}}`},
	} {
		testkit.Equal(t, r.run(bridge.Request{}, long, full, done).Text, "Done.")
		testkit.Contains(t, r.lastRequest().Last().String(), "bridge__read_result")
	}
}

func TestAnotherModelInClaudesPlaceMissesNoFileInSilence(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Models: map[string]claude.Model{"ours": {SameAs: "sonnet"}}}, "a")
	notes := attaching(`{"type":"document","source":{"type":"text","media_type":"text/plain","data":"Buy figs."}}`)
	other := standin.Turn{Model: "smol.gguf", Blocks: done.Blocks}
	_, err := r.try(nil, bridge.Request{Messages: notes}, other)
	testkit.Fails(t, err, `answers as "smol.gguf"`)
	testkit.Equal(t, r.run(bridge.Request{}, other).Text, "Done.")
	testkit.Equal(t, r.run(bridge.Request{Messages: notes}, standin.Turn{Model: "ours", Blocks: done.Blocks}).Text, "Done.")
}

func TestNoToolRunsWhereTheChoiceIsNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for _, model := range []string{"sonnet", standin.Local} {
		r.run(bridge.Request{Model: model, ToolChoice: "none"}, standin.Use("a__echo", "{}"), done)
		testkit.Contains(t, r.lastRequest().Last().String(), "no tool may be called")
	}
	testkit.Contains(t, r.lastRequest().Body, `!"tools"`, `!"tool_choice"`)
	testkit.Equal(t, r.events(), "")
}

func TestOllamasRefusalsNameTheNextStep(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for want, refusal := range map[string]standin.Turn{
		"use it without tools": {Status: 400, Body: `{"error":{"message":"smol does not support tools"}}`},
		"the server's model":   {Status: 404, Body: `{"error":{"message":"model '` + claude.DefaultModel + `' not found"}}`},
	} {
		_, err := r.try(nil, bridge.Request{}, refusal)
		testkit.Fails(t, err, want)
	}
}
