package test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A recording is a stream from the real API, with what the official SDK reads from it.
type recording struct {
	File     string
	Expected struct {
		StopReason string   `json:"stop_reason"`
		BlockTypes []string `json:"block_types"`
		Text       string
		ToolCalls  []object `json:"tool_calls"`
		Usage      object
	}

	stream []byte
	blocks []object
}

// A replayedMessage is an answer, or one message of a history.
type replayedMessage struct {
	Role       string
	Content    json.RawMessage
	StopReason string `json:"stop_reason"`
	Usage      object
}

// replayEach runs a subtest for each recording, which the user's stand-in plays once.
func replayEach(t *testing.T, u *user, check func(t *testing.T, r recording)) {
	index := testkit.Read(testkit.Shared(t, "recorded", "index.json"))
	recordings := testkit.Decode[[]recording](t, index)
	if len(recordings) == 0 {
		t.Fatal("index.json lists no recording")
	}
	for _, r := range recordings {
		t.Run(strings.TrimSuffix(r.File, ".sse"), func(t *testing.T) {
			r.stream = []byte(testkit.Read(testkit.Shared(t, "recorded", r.File)))
			r.blocks = testkit.Decode[[]object](t, assembleStream(t, r.stream).Content)
			u.api.Play(standin.Script(standin.Turn{Recorded: r.stream}, standin.Say("Done.")))
			defer func() { testkit.Equal(t, strings.Join(u.api.Refusals(), "\n"), "") }()
			check(t, r)
		})
	}
}

func assembleStream(t *testing.T, stream []byte) replayedMessage {
	t.Helper()
	message, err := standin.Assemble(stream)
	if err != nil {
		t.Fatalf("%v:\n%.1000s", err, stream)
	}
	return testkit.Decode[replayedMessage](t, message)
}

// The other tests compare whole blocks with the stand-in's reading, so that must be the SDK's.
func TestRecordedStreamsAssembleAsInTheSDK(t *testing.T) {
	t.Parallel()
	replayEach(t, newUser(t), func(t *testing.T, r recording) { r.checkAnswer(t, assembleStream(t, r.stream)) })
}

// checkAnswer compares a whole answer with the index.
func (r recording) checkAnswer(t *testing.T, answer replayedMessage) {
	t.Helper()
	var types []string
	var text string
	calls := []object{}
	for _, block := range testkit.Decode[[]object](t, answer.Content) {
		types = append(types, block["type"].(string))
		switch block["type"] {
		case "text":
			text += block["text"].(string)
		case "tool_use":
			calls = append(calls, object{"id": block["id"], "name": block["name"], "input": block["input"]})
		}
	}
	if r.Expected.StopReason == "max_tokens" && len(calls) > 0 {
		// The index has the SDK's guess at the input that was cut.
		calls[len(calls)-1]["input"] = r.Expected.ToolCalls[len(calls)-1]["input"]
	}
	sameJSON(t, "the block types", types, r.Expected.BlockTypes)
	sameJSON(t, "the text", text, r.Expected.Text)
	sameJSON(t, "the calls", calls, r.Expected.ToolCalls)
	sameJSON(t, "the stop reason", answer.StopReason, r.Expected.StopReason)
	for name, want := range r.Expected.Usage {
		sameJSON(t, "usage."+name, answer.Usage[name], want)
	}
}

func sameJSON(t *testing.T, what string, got, want any) {
	t.Helper()
	if encode(got) != encode(want) {
		t.Errorf("%s:\n got %.1500s\nwant %.1500s", what, encode(got), encode(want))
	}
}

// kept returns the blocks that belong in a history: none of a refusal, and no call that was cut.
func (r recording) kept() []object {
	switch r.Expected.StopReason {
	case "refusal":
		return nil
	case "max_tokens":
		return slices.DeleteFunc(slices.Clone(r.blocks), func(block object) bool { return block["type"] == "tool_use" })
	}
	return r.blocks
}

// firstAnswerIn returns the blocks of a history's first assistant message, without cache marks.
func firstAnswerIn(t *testing.T, history []replayedMessage) []object {
	at := slices.IndexFunc(history, func(message replayedMessage) bool { return message.Role == "assistant" })
	if at < 0 {
		return nil
	}
	blocks := testkit.Decode[[]object](t, history[at].Content)
	for _, block := range blocks {
		delete(block, "cache_control")
	}
	return blocks
}

func lastSentUpstream(u *user) *standin.Request {
	requests := u.api.Requests()
	return requests[len(requests)-1]
}

func (r recording) checkSentBack(t *testing.T, u *user) {
	t.Helper()
	request := testkit.Decode[struct{ Messages []replayedMessage }](t, lastSentUpstream(u).Body)
	sameJSON(t, "the blocks sent back upstream", firstAnswerIn(t, request.Messages), r.kept())
}

// billed returns what the recording costs. With iterations, the top-level counts leave some of them out.
func (r recording) billed(t *testing.T) standin.Usage {
	usage := encode(r.Expected.Usage)
	iterations := testkit.Decode[struct{ Iterations []standin.Usage }](t, usage).Iterations
	if len(iterations) == 0 {
		return testkit.Decode[standin.Usage](t, usage)
	}
	return sumOfUsage(iterations...)
}

func sumOfUsage(usages ...standin.Usage) (sum standin.Usage) {
	for _, usage := range usages {
		sum.Input += usage.Input
		sum.Output += usage.Output
		sum.CacheWrite += usage.CacheWrite
		sum.CacheRead += usage.CacheRead
	}
	return sum
}

type replayedRun struct {
	Text         string
	StopReason   string `json:"stop_reason"`
	Messages     []replayedMessage
	Usage        standin.Usage
	Turns        int
	Conversation string
}

func runOnSocket(t *testing.T, socket string, params object) replayedRun {
	t.Helper()
	reply := dial(t, socket).call("run", encode(params))
	result := testkit.Decode[struct{ Result *replayedRun }](t, reply).Result
	if result == nil {
		t.Fatalf("run failed: %.1000s", reply)
	}
	return *result
}

func TestRecordedStreamsThroughRun(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.ok("tools")
	socket := u.status().Socket
	replayEach(t, u, func(t *testing.T, r recording) {
		params := object{"prompt": "go"}
		if slices.Contains(r.Expected.BlockTypes, "compaction") {
			params["betas"] = []string{"compact-2026-01-12"}
		}
		run := runOnSocket(t, socket, params)
		sameJSON(t, "the blocks", firstAnswerIn(t, run.Messages), r.kept())
		if r.Expected.StopReason == "tool_use" {
			// No server has the recorded tools, so the calls get errors and the run goes on.
			sameJSON(t, "the turns", run.Turns, 2)
			sameJSON(t, "the text", run.Text, "Done.")
			sameJSON(t, "the usage", run.Usage, sumOfUsage(r.billed(t), lastSentUpstream(u).Usage))
			r.checkSentBack(t, u)
			return
		}
		sameJSON(t, "the stop reason", run.StopReason, r.Expected.StopReason)
		sameJSON(t, "the text", run.Text, r.Expected.Text)
		sameJSON(t, "the usage", run.Usage, r.billed(t))

		next := runOnSocket(t, socket, object{"prompt": "go on", "resume": run.Conversation})
		sameJSON(t, "the next answer", next.Text, "Done.")
		r.checkSentBack(t, u)
	})
}

func TestRecordedStreamsThroughTheEndpoint(t *testing.T) {
	t.Parallel()
	for mode, streamed := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(mode, func(t *testing.T) {
			u := fakeUser(t, nil)
			u.api.AllowConnector()
			_, url := u.serve()
			replayEach(t, u, func(t *testing.T, r recording) {
				history := []object{{"role": "user", "content": "go"}}
				answer := askEndpoint(t, url, r.request(history, streamed))
				r.checkAnswer(t, answer)
				sameJSON(t, "the blocks", testkit.Decode[[]object](t, answer.Content), r.blocks)

				if kept := r.kept(); len(kept) > 0 {
					history = append(history, object{"role": "assistant", "content": kept})
				}
				history = append(history, object{"role": "user", "content": r.reply()})
				next := askEndpoint(t, url, r.request(history, streamed))
				testkit.Contains(t, next.Content, "Done.")
				r.checkSentBack(t, u)
			})
		})
	}
}

// request has a local toolset, beside the caller's own tools and the remote servers that the recording uses.
func (r recording) request(history []object, streamed bool) object {
	request := object{"model": "claude-sonnet-5-6", "max_tokens": 999, "stream": streamed, "messages": history}
	tools := []object{{"type": "mcp_toolset", "mcp_server_name": "a"}}
	var servers []object
	declared := make(map[any]bool)
	for _, block := range r.blocks {
		name, server := block["name"], block["server_name"]
		switch {
		case block["type"] == "tool_use" && !declared[name]:
			declared[name] = true
			tools = append(tools, object{"name": name, "input_schema": object{"type": "object"}})
		case block["type"] == "mcp_tool_use" && !declared[server]:
			declared[server] = true
			tools = append(tools, object{"type": "mcp_toolset", "mcp_server_name": server})
			servers = append(servers, object{"type": "url", "name": server, "url": "https://mcp.invalid/mcp"})
			request["mcp_servers"] = servers
		}
	}
	return set(request, "tools", tools)
}

// reply is the content of the user's next message.
func (r recording) reply() (content []object) {
	if r.Expected.StopReason != "tool_use" {
		return []object{{"type": "text", "text": "go on"}}
	}
	for _, call := range r.Expected.ToolCalls {
		content = append(content, object{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"})
	}
	return content
}

func askEndpoint(t *testing.T, url string, body object) replayedMessage {
	t.Helper()
	payload := strings.NewReader(encode(body))
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/messages", payload))
	request.Header.Set("X-Api-Key", "the-token")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("Anthropic-Beta", "mcp-client-2025-11-20,compact-2026-01-12")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer := testkit.Must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the endpoint answered %s: %s", response.Status, answer)
	}
	if body["stream"] == true {
		return assembleStream(t, answer)
	}
	return testkit.Decode[replayedMessage](t, answer)
}
