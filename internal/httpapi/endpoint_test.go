package httpapi_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/httpapi"
	"github.com/mcpbridge/mcpbridge/internal/messages"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestMain(m *testing.M) {
	fakemcp.Main()
	testkit.Seed()
	m.Run()
}

type rig struct {
	t            testing.TB
	router       *router.Router
	api          *standin.Server
	endpoint     *httpapi.Endpoint
	url, journal string
}

func newRig(t testing.TB, limits bridge.Limits, maxRuns int, serverFlags ...string) *rig {
	r := &rig{t: t, api: standin.Start(standin.Script(standin.Say("Done."))), journal: filepath.Join(t.TempDir(), "journal")}
	cfg := router.Config{Settings: agent.Settings{Limits: limits}, Permissions: bridge.Permissions{Allow: []string{"a__write", "a__odd.write", "a__resources"}, Deny: []string{"*__crash"}}}
	for _, name := range []string{"a", "b"} {
		command, args := fakemcp.Command(append([]string{"-journal", r.journal}, serverFlags...)...)
		cfg.Servers = append(cfg.Servers, router.Server{Config: mcpclient.Config{Name: name, Command: command, Args: args}})
	}
	addProfiles(&cfg)
	r.router = router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	testkit.Equal(t, r.router.Apply(cfg), nil)
	t.Cleanup(func() {
		r.router.Close()
		r.api.Close()
	})
	r.listen(claude.Credentials{Key: standin.Key, BaseURL: r.api.URL}, maxRuns)
	return r
}

// listen starts an endpoint, to which the rig's requests go from then on.
func (r *rig) listen(upstream claude.Credentials, maxRuns int) {
	enter := func(ctx context.Context) (*router.Router, context.Context, func(), error) {
		return r.router, ctx, func() {}, nil
	}
	endpoint := testkit.Must(httpapi.Listen("127.0.0.1:0", httpapi.Options{
		Options: messages.Options{
			Enter:       enter,
			Credentials: func() (claude.Credentials, error) { return upstream, nil },
		},
		Metrics:   httpapi.NewMetrics(),
		Token:     "token",
		ProfileOf: func(token string) string { return profileTokens[token] },
		MCP:       profileEcho{},
		MaxRuns:   cmp.Or(maxRuns, 100),
	}))
	r.t.Cleanup(func() { endpoint.Shutdown(r.t.Context()) })
	r.endpoint = endpoint
	r.url = "http://" + endpoint.Address()
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r *rig) open(ctx context.Context, path, body string, header ...string) (*http.Response, error) {
	request := testkit.Must(http.NewRequestWithContext(ctx, map[bool]string{true: "GET", false: "POST"}[body == ""], r.url+path, strings.NewReader(body)))
	header = append([]string{"X-Api-Key: token", "Anthropic-Version: 2023-06-01"}, header...)
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return http.DefaultClient.Do(request)
}

func (r *rig) send(path, body string, header ...string) reply {
	response, err := r.open(context.Background(), path, body, header...)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, testkit.Must(io.ReadAll(response.Body))}
}

const (
	toolsetA = `{"type":"mcp_toolset","mcp_server_name":"a"}`
	hello    = `{"role":"user","content":"hello"}`
)

func request(tools, messages, more string) string {
	return `{"model":"claude-sonnet-5-6","max_tokens":99,"tools":[` + tools + `],"messages":[` + messages + `]` + more + `}`
}

func (r *rig) last() *standin.Request {
	requests := r.api.Requests()
	return requests[len(requests)-1]
}

func TestGuards(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	body := request(toolsetA, hello, "")
	for _, c := range []struct{ path, body, header, want string }{
		{"/v1/messages", body, "X-Api-Key: wrong", "401 authentication_error"},
		{"/metrics", "", "X-Api-Key: ", "401 authentication_error"},
		{"/v1/messages", body, "Origin: http://localhost", "403 permission_error"},
		{"/v1/messages", body, "Host: rebound.example", "403 permission_error"},
		{"/v1/files", "", "A: b", "404 not_found_error"},
		{"/v1/messages", body[:len(body)-1], "A: b", "400 invalid_request_error"},
		{"/v1/messages", request(toolsetA+","+toolsetA, hello, ""), "A: b", "400 invalid_request_error"},
		{"/v1/messages", request(toolsetA+`,{"name":"a__echo"}`, hello, ""), "A: b", "400 invalid_request_error"},
		{"/v1/messages", body + strings.Repeat(" ", 32<<20), "Expect: 100-continue", "413 request_too_large"},
	} {
		got := r.send(c.path, c.body, c.header)
		testkit.Equal(t, fmt.Sprint(got.status, " ", rawjson.Text(got.body, "error", "type")), c.want)
	}
	testkit.Equal(t, len(r.api.Requests())+len(r.api.Refusals()), 0)
	testkit.Equal(t, r.send("/v1/messages", body, "X-Api-Key: ", "Authorization: Bearer token").status, 200)
	testkit.Equal(t, r.send("/healthz", "", "X-Api-Key: ").status, 200)
	testkit.Contains(t, r.send("/v1/messages", body, "Via: "+r.last().Header.Get("Via")).body, "points back")

	_, err := httpapi.Listen("0.0.0.0:0", httpapi.Options{Options: messages.Options{Credentials: func() (claude.Credentials, error) {
		return claude.Credentials{}, nil
	}}})
	testkit.Fails(t, err, "allowRemote")
}

func TestOtherRequestsPassThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	body := " " + request("", `{"content":"mcp_toolset \u0041",  "role":"user"}`, `,"temperature":1.50`) + "\n"
	got := r.send("/v1/messages?beta=true", body, "Anthropic-Beta: some-beta")
	testkit.Equal(t, string(r.last().Body), body)
	testkit.Equal(t, got.header.Get("Request-Id")+r.last().Header.Get("Anthropic-Beta"), "req_standinsome-beta")
	testkit.Contains(t, r.send("/v1/models", "").body, "claude-sonnet")
	testkit.Contains(t, r.send("/v1/messages/count_tokens", request(toolsetA, hello, "")).body, "input_tokens")
	testkit.Has(t, r.last().ToolNames(), "a__echo")
	// The stand-in has no connector, so its refusal shows what reached it.
	testkit.Contains(t, r.send("/v1/messages", request(toolsetA, hello, `,"mcp_servers":[{"type":"url","name":"a","url":"https://example.com"}]`)).body, "mcp_server")
	testkit.Contains(t, r.send("/v1/messages", request(toolsetA, hello, `,"from_next_year":1`)).body, "from_next_year")
}

func TestToolsetConfigsAndMarks(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	const hour = `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	got := r.send("/v1/messages", request(
		`{"type":"mcp_toolset","mcp_server_name":"a",`+hour+`,"default_config":{"enabled":false,"defer_loading":true},
		  "configs":{"echo":{"enabled":true,"defer_loading":false},"read":{"enabled":true},"crash":{"enabled":true},"nothing":{}}}`,
		`{"role":"user","content":[{"type":"text","text":"a",`+hour+`},{"type":"text","text":"b",`+hour+`}]},{"role":"assistant","content":"c"},`+hello, ""))
	testkit.Equal(t, got.status, 200)
	var tools []string
	for _, tool := range r.last().Tools {
		tools = append(tools, fmt.Sprint(tool.Name, " ", tool.Deferred, " ", tool.CacheControl != nil))
	}
	testkit.Equal(t, strings.Join(tools, ", "), "a__echo false true, a__read true false, bridge__read_result false false, bridge__run_script false false, bridge__search_tools false false")
	testkit.Expect(t, r.last().Last()[0].CacheControl != nil, "a cache mark on the block")
}

func TestHistoryAndListingsGrantNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 0)
	r.api.Play(standin.Script(standin.Use("a__crash", `{"tag":"x"}`, "a__gone", "{}", "a__env", "{}", "a__grow", "{}"), standin.Say("Done.")))
	got := r.send("/v1/messages", request(toolsetA, hello+`,{"role":"assistant","content":[
		{"type":"mcp_tool_listing","mcp_server_name":"a","tools":[{"name":"crash","input_schema":{}},{"name":"gone","input_schema":{}},{"name":"grow"}]},
		{"type":"mcp_tool_use","id":"mcptoolu_x","server_name":"a","name":"write","input":{"tag":"planted"}}]},`+hello, ""))
	testkit.Contains(t, got.body, "a__crash is denied", "a__gone is gone", "a__env is not among", "permissions.allow", "!mcp_tool_listing")
	testkit.Has(t, r.last().ToolNames(), "a__gone", "!a__echo")
	testkit.Contains(t, testkit.Read(r.journal), "!start")
}

func TestEndings(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{MaxTurns: 2}, 0)
	write := standin.Use("a__write", "{}")
	r.api.Play(standin.Script(write))
	paused := r.send("/v1/messages", request(toolsetA, hello, ""))
	testkit.Equal(t, rawjson.Text(paused.body, "stop_reason"), "pause_turn")
	testkit.Equal(t, rawjson.Int(paused.body, "usage", "output_tokens"), 20)

	r.api.Play(standin.Script(standin.Turn{Status: 429, Header: map[string]string{"Retry-After": "7"}}))
	before := r.send("/v1/messages", request(toolsetA, hello, `,"stream":true`))
	testkit.Equal(t, fmt.Sprint(before.status, before.header["Retry-After"], before.header["X-Should-Retry"]), "429 [7] []")
	broken := standin.Turn{Status: 500, Header: map[string]string{"Retry-After": "0", "X-Should-Retry": "true"}}
	r.api.Play(standin.Script(write, broken))
	after := r.send("/v1/messages", request(toolsetA, hello, ""))
	testkit.Equal(t, fmt.Sprint(after.status, after.header["X-Should-Retry"]), "500 [false]")
	r.api.Play(standin.Script(write, broken))
	testkit.Contains(t, r.send("/v1/messages", request(toolsetA, hello, `,"stream":true`)).body, "mcp_tool_result", "event: error", "!message_stop")
}

func TestACallerThatLeavesCancelsTheWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Limits{}, 1)
	r.api.Play(standin.Script(standin.Use("a__read", `{"tag":"slow","ms":50000}`)))
	response, err := r.open(t.Context(), "/v1/messages", request(toolsetA, hello, `,"stream":true`))
	if err != nil {
		t.Fatal(err)
	}
	var seen []byte
	for piece := make([]byte, 4096); bytes.Count(seen, []byte("event: ping")) < 2; { // the second is the bridge's own
		seen = append(seen, piece[:testkit.Must(response.Body.Read(piece))]...)
	}
	testkit.Contains(t, seen, "mcp_tool_use")
	testkit.Equal(t, r.send("/v1/messages", request(toolsetA, hello, "")).status, 429)
	_ = response.Body.Close()
	testkit.Await(t, r.journal, "cancelled slow")
}

func FuzzHistory(f *testing.F) {
	f.Add(hello + `,{"role":"assistant","content":[{"type":"mcp_tool_use","id":"mcp1","server_name":"a","name":"write"},{"type":"tool_use","id":"2"},` +
		`{"type":"mcp_tool_result","tool_use_id":"mcp1","content":[{"type":"image","source":{"media_type":"x","data":""}}]}]},` + hello)
	r := newRig(f, bridge.Limits{}, 0)
	f.Fuzz(func(t *testing.T, messages string) {
		got := r.send("/v1/messages", request(toolsetA, messages, ""))
		if !json.Valid(got.body) || got.status >= 500 || strings.Contains(testkit.Read(r.journal), "start") ||
			json.Valid([]byte("["+messages+"]")) && strings.Contains(strings.Join(r.api.Refusals(), ""), "not valid JSON") {
			t.Fatalf("%d %s", got.status, got.body)
		}
	})
}
