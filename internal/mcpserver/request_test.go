package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// notes is a server with a read, a write that needs a yes, and a tool that is denied.
type notes struct{}

const mustNotRun = "the call ran without leave"

var noteTools = &tool.Listing{Tools: []tool.Tool{
	{Name: "read", JSON: []byte(`{"name":"read","inputSchema":{"type":"object"}}`), ReadOnly: true},
	{Name: "write", JSON: []byte(`{"name":"write","inputSchema":{"type":"object"}}`)},
	{Name: "erase", JSON: []byte(`{"name":"erase","inputSchema":{"type":"object"}}`)},
}}

func (notes) List(context.Context, tool.Need) (*tool.Listing, error) { return noteTools, nil }

func (notes) Call(_ context.Context, call tool.Call) (json.RawMessage, error) {
	if call.Tool.Name != "read" {
		return tool.TextResult(mustNotRun), nil
	}
	return tool.TextResult("a note"), nil
}

func newScope(f *testing.F) mcpserver.Scope {
	r := router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	f.Cleanup(r.Close)
	rules := tool.Permissions{Ask: []string{"a__write"}, Deny: []string{"a__erase"}}
	testkit.Equal(f, r.Apply(router.Config{Sources: map[string]tool.Source{"a": notes{}}, Permissions: rules}), nil)
	patience := func() time.Duration { return time.Minute }
	return mcpserver.Scope{Router: r, Refresh: func() {}, Approval: patience, Idle: patience}
}

const (
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}},"progressToken":1}`
	greeting = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`
)

func addRequests(f *testing.F) {
	for _, request := range [][2]string{
		{"initialize", `"protocolVersion":"2024-11-05","capabilities":{"elicitation":{}}`},
		{"server/discover", `"x":1`},
		{"ping", `"x":1`},
		{"tools/list", `"cursor":"1"`},
		{"tools/call", `"name":"a__read","arguments":{"n":1}`},
		{"tools/call", `"name":"a__write","requestState":"x","inputResponses":{"mcpbridge":{"action":"accept"}}`},
		{"tools/call", `"name":"write"`},
		{"tools/call", `"name":"bridge__call_tool","arguments":{"name":"a__erase","arguments":{}}`},
		{"tools/call", `"name":"bridge__search_tools","arguments":{"query":"read","page":2}`},
		{"prompts/get", `"name":"a__greet","arguments":{"a":"b"}`},
		{"resources/read", `"uri":"mcpbridge://a/note://1"`},
		{"resources/subscribe", `"uri":"note://1"`},
		{"completion/complete", `"ref":{"type":"ref/prompt","name":"a__greet"},"argument":{"name":"a","value":""}`},
		{"logging/setLevel", `"level":"info"`},
		{"subscriptions/listen", `"notifications":{"toolsListChanged":true,"resourceSubscriptions":["note://1"]}`},
		{"notifications/cancelled", `"requestId":1`},
	} {
		start := `{"jsonrpc":"2.0","id":1,"method":"` + request[0] + `","params":{` + request[1]
		for view := range uint8(len(views)) {
			f.Add(start+"}}", view)
			f.Add(start+","+modernMeta+"}}", view)
		}
	}
}

var views = []struct {
	mcpserver.View
	path string
}{
	{mcpserver.View{}, "/mcp"},
	{mcpserver.View{Server: "a"}, "/mcp/a"},
	{mcpserver.View{Search: true}, "/mcp?search=1"},
}

// A silentPeer answers no question.
type silentPeer struct{ t *testing.T }

func (p silentPeer) Notify(method string, params json.RawMessage) {
	if params != nil && !json.Valid(params) {
		p.t.Errorf("%s has the params %s", method, params)
	}
}

func (silentPeer) Call(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	return nil, errors.New("no answer")
}

func FuzzRequestsOnAConnection(f *testing.F) {
	addRequests(f)
	scope := newScope(f)
	f.Fuzz(func(t *testing.T, line string, view uint8) {
		if rawjson.Check([]byte(line)) != nil {
			return
		}
		opts := mcpserver.ConnOptions{View: views[int(view)%len(views)].View}
		conn := testkit.Must(mcpserver.Connect(t.Context(), scope, tool.Caller{}, opts, silentPeer{t}))
		defer conn.Close()
		for range 2 { // the second meets what the first has left
			result, _ := conn.Handle(t.Context(), wire.Split([]byte(line)))
			if result != nil {
				testkit.Decode[map[string]json.RawMessage](t, result)
			}
			testkit.Contains(t, result, "!"+mustNotRun)
		}
	})
}

func FuzzRequestsOnHTTP(f *testing.F) {
	addRequests(f)
	scope := newScope(f)
	f.Fuzz(func(t *testing.T, body string, view uint8) {
		handler := mcpserver.NewHandler(func(context.Context) (mcpserver.Scope, context.Context, func(), error) {
			return scope, t.Context(), func() {}, nil
		})
		handler.EndStreams() // or a listen would last for ever
		header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		post := func(body string) *httptest.ResponseRecorder {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, views[int(view)%len(views)].path, nil)
			request.Header = header
			answer := httptest.NewRecorder()
			handler.Serve(answer, request, []byte(body), "")
			return answer
		}
		if strings.Contains(body, "2026-07-28") && rawjson.Check([]byte(body)) == nil {
			header.Set("Mcp-Protocol-Version", "2026-07-28")
			header.Set("Mcp-Method", rawjson.Text([]byte(body), "method"))
			header.Set("Mcp-Name", rawjson.Text([]byte(body), "params", "name")+rawjson.Text([]byte(body), "params", "uri"))
		} else {
			header.Set("Mcp-Session-Id", post(greeting).Header().Get("Mcp-Session-Id"))
		}
		answer := post(body)
		testkit.Contains(t, answer.Body.String(), "!"+mustNotRun)
		if answer.Code >= http.StatusInternalServerError {
			t.Errorf("status %d: %s", answer.Code, answer.Body)
		}
		for line := range strings.Lines(answer.Body.String()) {
			message := strings.TrimSpace(strings.TrimPrefix(line, "data: "))
			if message != "" && message != ":" && message != "event: message" {
				testkit.Equal(t, string(testkit.Decode[map[string]json.RawMessage](t, message)["jsonrpc"]), `"2.0"`)
			}
		}
	})
}
