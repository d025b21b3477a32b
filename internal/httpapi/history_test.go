package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func assistant(blocks ...string) string {
	return `{"role":"assistant","content":[` + strings.Join(blocks, ",") + `]}`
}

// mirrored returns a rig whose upstream answers each request with its body.
func mirrored(t testing.TB) *rig {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(testkit.Must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(mirror.Close)
	r := newRig(t, bridge.Limits{}, 0)
	r.listen(claude.Credentials{Key: standin.Key, BaseURL: mirror.URL}, 0)
	return r
}

func TestAHistoryWithoutItsToolsetIsUnfolded(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	const beta = "Anthropic-Beta: mcp-client-2026-09-15"
	search := standin.Use("bridge__search_tools", `{"query":"echo"}`)
	r.api.Play(standin.Script(search, standin.Use("a__echo", "{}"), standin.Say("Done.")))
	deferred := toolsetAWith(`"default_config":{"defer_loading":true}`)
	content := rawjson.Get(r.send("/v1/messages", request(deferred, hello, ""), beta).body, "content")
	testkit.Contains(t, content, "mcp_tool_listing", "thinking", "Loaded tools: a__echo")

	history := hello + `,{"role":"assistant","content":` + string(content) + `},{"role":"user","content":"A title?"}`
	plain := `{"model":"claude-sonnet-5-6","max_tokens":99,"messages":[` + history + `]}`
	for _, c := range []struct{ name, path, body string }{
		{"no tools", "/v1/messages", plain},
		{"own tools", "/v1/messages", request(`{"name":"mine","input_schema":{"type":"object"}}`, history, "")},
		{"escaped", "/v1/messages", strings.ReplaceAll(plain, "mcp_tool", `mcp\u005Ftool`)},
		{"counting", "/v1/messages/count_tokens", strings.Replace(plain, `"max_tokens":99,`, "", 1)},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := r.send(c.path, c.body)
			testkit.Equal(t, strings.Join(r.api.Refusals(), "\n"), "")
			testkit.Equal(t, got.status, 200)
			testkit.Contains(t, r.last().Body, `"name":"a__echo"`, "Loaded tools", "!mcp_tool", "!thinking")
		})
	}
}

const (
	localCall = `{"type":"mcp_tool_use","id":"mcptoolu_1","server_name":"a","name":"echo","input":{}},` +
		`{"type":"mcp_tool_result","tool_use_id":"mcptoolu_1","content":"local"}`
	hostedCall = `{"type":"mcp_tool_use","id":"mcptoolu_2","server_name":"b","name":"echo","input":{}},` +
		`{"type":"mcp_tool_result","tool_use_id":"mcptoolu_2","content":"hosted"}`
	hostedB = `,"mcp_servers":[{"type":"url","name":"b","url":"https://example.com"}]`
)

func TestUnfoldingKeepsWhatIsNotOurs(t *testing.T) {
	t.Parallel()
	const found = `{"type":"tool_search_tool_result","tool_use_id":"srvtoolu_1","content":{"tool_references":[` +
		`{"type":"tool_reference","tool_name":"a__write"},{"type":"tool_reference","tool_name":"b_echo"}]}}`
	history := hello + "," + assistant(found, localCall, hostedCall) + "," + hello
	sent := mirrored(t).send("/v1/messages", request(toolsetB, history, hostedB)).body
	testkit.Contains(t, sent, hostedCall, hostedB, toolsetB, `"name":"a__echo"`, "b_echo", "!a__write", "!mcptoolu_1")
}

func TestOnlyOurBlocksChangeARequest(t *testing.T) {
	t.Parallel()
	r := mirrored(t)
	callWith := func(input string) string {
		return assistant(`{"type":"tool_use","id":"1","name":"mine","input":{"x":` + input + `}}`)
	}
	for name, body := range map[string]string{
		"hosted":         request(toolsetB, assistant(`{"type":"thinking"}`, hostedCall), hostedB),
		"unknown server": request("", assistant(strings.Replace(localCall, `"a"`, `"far"`, 1)), ""),
		"in an input":    request("", callWith("["+localCall+","+toolsetA+"]"), ""),
		"nested deeply":  request("", callWith(strings.Repeat("[", 300)+`"mcp_toolset"`+strings.Repeat("]", 300)), ""),
		"a thread":       request("", `{"role":"user","content":"mcp_toolset"}`, `,"thread":{"type":"create"}`),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, string(r.send("/v1/messages", " "+body).body), " "+body)
		})
	}
}

func TestAnEscapedToolsetIsServed(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	escaped := strings.Replace(toolsetA, "mcp_toolset", `\u006dcp_toolset`, 1)
	testkit.Contains(t, r.call(escaped, "a__echo", `{"tag":"served"}`), "served")
}

func TestASystemMessagePassesThroughUnfolding(t *testing.T) {
	t.Parallel()
	const reminder = `{"role":"system","content":"Be brief.","clear_at":"next_user_message"}`
	history := hello + "," + assistant(localCall) + "," + hello + "," + reminder
	r := mirrored(t)
	for _, tools := range []string{toolsetA, ""} {
		sent := r.send("/v1/messages/count_tokens", request(tools, history, "")).body
		testkit.Contains(t, sent, `"name":"a__echo"`, hello+","+reminder+"]")
	}
}

func TestHealthNeedsCredentials(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	r.listen(claude.Credentials{}, 0)
	got := r.send("/healthz", "", "X-Api-Key: ")
	testkit.Equal(t, got.status, 503)
	testkit.Contains(t, got.body, "no usable credentials")
}
