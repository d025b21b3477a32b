package standin

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
)

const (
	hello      = `{"role":"user","content":"hello"}`
	answered   = `{"role":"assistant","content":"hi"}`
	words      = `{"type":"text","text":"hi"}`
	space      = `{"type":"text","text":" \n"}`
	call       = `{"type":"tool_use","id":"t","name":"a","input":{}}`
	result     = `{"type":"tool_result","tool_use_id":"t","content":"ok"}`
	fallback   = `{"type":"fallback","from":{"model":"a"},"to":{"model":"b"}}`
	search     = `{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`
	found      = `{"type":"web_search_tool_result","tool_use_id":"s","content":[{"type":"web_search_result"}]}`
	redacted   = `{"type":"redacted_thinking","data":"eA=="}`
	compaction = `"compaction":{"type":"summarize"}`
	haiku      = `"model":"claude-haiku-4-5"`
	allBetas   = "compact-2026-09-04,context-management-2025-06-27,server-side-fallback-2026-07-01," +
		"resumption-2026-10-08,mid-conversation-system-clear-at-2026-08-21"
)

func list(items ...string) string  { return "[" + strings.Join(items, ",") + "]" }
func user(blocks ...string) string { return `{"role":"user","content":` + list(blocks...) + `}` }
func assistant(blocks ...string) string {
	return `{"role":"assistant","content":` + list(blocks...) + `}`
}
func history(messages ...string) string { return `"messages":` + list(messages...) }

func document(data []byte) string {
	encoded := base64.StdEncoding.EncodeToString(data)
	return `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + encoded + `"}}`
}

func start(t *testing.T, turns ...Turn) *Server {
	s := Start(Script(append(turns, Say("Done."))...))
	t.Cleanup(s.Close)
	return s
}

// post sends a small request in which the given fields are replaced, and returns the answer's body.
func post(t *testing.T, s *Server, betas string, fields ...string) string {
	t.Helper()
	var replaced map[string]json.RawMessage
	if err := json.Unmarshal([]byte("{"+strings.Join(fields, ",")+"}"), &replaced); err != nil {
		t.Fatal(err)
	}
	body := map[string]json.RawMessage{
		"model":      encode("claude-sonnet-5-6"),
		"max_tokens": encode(9),
		"messages":   json.RawMessage(list(hello)),
	}
	maps.Copy(body, replaced)
	payload := strings.NewReader(string(encode(body)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/messages", payload)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"X-Api-Key": {Key}, "Anthropic-Version": {newVersion}, "Anthropic-Beta": {betas}}
	response, err := s.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("got %.600s\nwant it to hold %s", text, part)
		}
	}
}

func TestAcceptedRequests(t *testing.T) {
	for name, fields := range map[string]string{
		"effort":                `"output_config":{"effort":"low"},"stop_sequences":["x"],"container":"c"`,
		"a server tool":         `"tools":[{"type":"web_search_20260318","name":"web_search","max_uses":1}]`,
		"a strict tool":         `"tools":[{"name":"a","strict":true,"input_schema":{"type":"object"}}]`,
		"a dated model":         `"model":"claude-haiku-4-5-20251001"`,
		"neighbouring turns":    history(hello, assistant(call), answered, user(result), hello),
		"whitespace with text":  history(user(space, words)),
		"a system message":      history(hello, `{"role":"system","content":"x","clear_at":"next_user_message"}`),
		"a server call":         history(hello, assistant(redacted, search, found, words), hello),
		"a mixed turn":          history(hello, assistant(call, search), user(result)),
		"a paused server call":  history(hello, assistant(search)),
		"a call after fallback": history(hello, assistant(fallback, call), user(result)),
		"a URL source":          history(user(`{"type":"image","source":{"type":"url","url":"https://a.invalid"}}`)),
		"a text source":         history(user(`{"type":"document","source":{"type":"text","data":"not base64"}}`)),
	} {
		t.Run(name, func(t *testing.T) { contains(t, post(t, start(t), allBetas, fields), "Done.") })
	}
}

func TestRefusedRequests(t *testing.T) {
	marked := `{"role":"system","clear_at":"next_user_message",` +
		`"content":[{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}]}`
	for _, c := range []struct{ name, betas, fields, want string }{
		{"a field without its beta", "", `"fallbacks":"default"`, "needs a beta"},
		{"an unknown field", "", `"colour":1`, "colour"},
		{"an unknown field of a tool", "", `"tools":[{"name":"a","title":"A"}]`, "title"},
		{"a toolset", "", `"tools":[{"type":"mcp_toolset","mcp_server_name":"a"}]`, "must not come upstream"},
		{"a thread", "", `"thread":{"type":"create"}`, "thread"},
		{"a long answer from Haiku 4.5", "", haiku + `,"max_tokens":64001`, "64000"},
		{"compaction on Haiku 4.5", allBetas, haiku + "," + compaction, "does not support"},
		{"compaction with edits", allBetas, compaction + `,"context_management":{}`, "cannot be combined"},
		{"whitespace alone", "", history(user(space)), "non-whitespace"},
		{"a mark with clear_at", allBetas, history(hello, marked), "clear_at"},
		{"a turn that ends in thinking", "", history(hello, assistant(words, redacted), hello), "final block"},
		{"an open server call", "", history(hello, assistant(search), hello), "without a corresponding result"},
		{"a call before fallback", "", history(hello, assistant(call, fallback), user(result)), "void"},
		{"a call with no result", "", history(hello, assistant(call), hello), "must come first"},
		{"a prefill", "", history(hello, answered), "must end with a user message"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := start(t)
			contains(t, post(t, s, c.betas, c.fields), "invalid_request_error")
			contains(t, strings.Join(s.Refusals(), "\n"), c.want)
		})
	}
}

func TestRejectionsAreNotRefusals(t *testing.T) {
	unreadable := `{"type":"tool_result","tool_use_id":"t","content":` + list(words, document(PDF(1, Unreadable))) + `}`
	unbound := `{"type":"thinking","thinking":"","signature":"x"}`
	books := user(document(PDF(60, "a")), document(PDF(41, "b")))
	long := `{"type":"text","text":"` + strings.Repeat("four", 200_001) + `"}`
	for _, c := range []struct{ name, fields, want string }{
		{
			"an unreadable file, before thinking is checked",
			history(hello, assistant(unbound, call), user(unreadable)),
			`{"error_code":"media_processing_failed","paths":["messages.2.content.0.content.1"]}`,
		},
		{"too many pages", haiku + "," + history(books), "100 PDF pages"},
		{"a long prompt", haiku + "," + history(user(long)), "prompt is too long"},
		{"deferral at a gateway", `"tools":[{"name":"a","defer_loading":true}]`, `{"message":"tools.0.custom.defer_`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := start(t)
			s.RefuseDeferral()
			contains(t, post(t, s, "", c.fields), c.want)
			if rejections, refusals := s.Rejections(), s.Refusals(); len(rejections) != 1 || len(refusals) != 0 {
				t.Errorf("got the rejections %q and the refusals %q, want one and none", rejections, refusals)
			}
		})
	}
}

func TestEachPageIsBilled(t *testing.T) {
	s := start(t)
	post(t, s, "", history(user(document(PDF(7, "a")))))
	if got := s.Requests()[0].Usage.Input / tokensPerFile; got != 7 {
		t.Errorf("%d pages were billed, want 7", got)
	}
}

func TestDeclinedTextIsRefusedWhileItStays(t *testing.T) {
	s := start(t, Say("First."))
	declined := `{"role":"user","content":"` + Declined + `"}`
	contains(t, post(t, s, "", history(declined, hello)), `"stop_reason":"refusal"`, `"content":[]`)
	contains(t, post(t, s, ""), "First.")
}

func TestOneTimeTokens(t *testing.T) {
	for _, field := range []string{`"fallback_credit_token":"x"`, `"resumption":{"token":"x"}`} {
		s := start(t, Turn{Status: http.StatusBadGateway, Body: "no route"})
		contains(t, post(t, s, allBetas, field), "no route")
		contains(t, post(t, s, allBetas, field), "Done.")
		contains(t, post(t, s, allBetas, field), "used already")
	}
}

func TestThinkingComesBackOnlyUnchanged(t *testing.T) {
	recorded := `data: {"type":"message_start","message":{"content":[` +
		`{"type":"thinking","thinking":"Hmm.","signature":"real"},` + words + "]}}\n\n" +
		`data: {"type":"message_stop"}` + "\n\n"
	for name, turn := range map[string]Turn{
		"played":   {Thinking: "Hmm.", Blocks: []Block{{Raw: search}, {Raw: found}, {Text: "hi"}}},
		"recorded": {Recorded: []byte(recorded)},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, turn)
			stream := post(t, s, "", `"stream":true`, `"thinking":{"type":"adaptive","display":"summarized"}`)
			message, err := Assemble([]byte(stream))
			if err != nil {
				t.Fatal(err)
			}
			answer := `{"role":"assistant","content":` + string(member(message, "content")) + `}`
			contains(t, post(t, s, "", history(hello, answer, hello)), "Done.")
			edited := strings.Replace(answer, "Hmm.", "Aha.", 1)
			contains(t, post(t, s, "", history(hello, edited, hello)), "bound to a different conversation")
		})
	}
}

func TestAnswerHasItsContainer(t *testing.T) {
	s := start(t, Turn{Container: "c1"}, Turn{Container: "c2"})
	contains(t, post(t, s, ""), `"id":"c1"`, "expires_at")
	contains(t, post(t, s, "", `"stream":true`), `"id":"c2"`, "expires_at")
}

func TestSummaries(t *testing.T) {
	s := start(t)
	contains(t, post(t, s, allBetas, compaction, `"stream":true`), `"content_block":{"content":"A summary."`)
	s.Summarize(Script(Turn{Stop: "tool_use"}, Say("In short.")))
	contains(t, post(t, s, allBetas, compaction), `"content":[]`, `"stop_reason":"tool_use"`)
	contains(t, post(t, s, allBetas, compaction), `"content":"In short."`, `"stop_reason":"compaction"`)
}
