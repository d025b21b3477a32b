package mcpserver_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// connectToEcho returns a function that makes a client's calls, in a scope with one tool.
func connectToEcho(t *testing.T, view mcpserver.View) func(params string) string {
	type input struct {
		Word string `json:"word"`
	}
	echo := tool.NewFunc("echo", "Says a word again.", func(_ context.Context, in input) (string, error) {
		return "said " + in.Word, nil
	})
	echo.ReadOnly = true
	r := router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	t.Cleanup(r.Close)
	testkit.Equal(t, r.Apply(router.Config{Sources: map[string]tool.Source{"go": tool.Funcs(echo)}}), nil)

	scope := mcpserver.Scope{Router: r, Refresh: func() {}}
	conn := testkit.Must(mcpserver.Connect(t.Context(), scope, tool.Caller{}, mcpserver.ConnOptions{View: view}, nil))
	t.Cleanup(conn.Close)
	return func(params string) string {
		request := wire.Message{ID: []byte("1"), Method: "tools/call", Params: []byte(params)}
		result, err := conn.Handle(t.Context(), request)
		if err != nil {
			return "refused: " + err.Error()
		}
		return string(result)
	}
}

func TestCallsInEachView(t *testing.T) {
	merged, alone, search := mcpserver.View{}, mcpserver.View{Server: "go"}, mcpserver.View{Search: true}
	const hello, helloAsText = `{"word":"hello"}`, `"{\"word\":\"hello\"}"`
	for name, c := range map[string]struct {
		view                  mcpserver.View
		tool, arguments, want string
	}{
		"a full name":                         {merged, "go__echo", hello, "said hello"},
		"a server's own name":                 {alone, "echo", hello, "said hello"},
		"a client's arguments are not mended": {merged, "go__echo", helloAsText, "must be a JSON object"},
		"built-ins are only for a search":     {merged, "bridge__search_tools", `{}`, "served with --search"},
		"a search calls nothing directly":     {search, "go__echo", hello, "call them with " + mcpserver.CallTool},
		"a model's object as text": {
			search, mcpserver.CallTool, `{"name":"go__echo","arguments":` + helloAsText + `}`, "said hello",
		},
		"a model's number as text":     {search, "bridge__search_tools", `{"query":"echo","limit":"1"}`, "inputSchema"},
		"a built-in lacks an argument": {search, "bridge__search_tools", `{}`, "query"},
	} {
		t.Run(name, func(t *testing.T) {
			call := connectToEcho(t, c.view)
			testkit.Contains(t, call(fmt.Sprintf(`{"name":%q,"arguments":%s}`, c.tool, c.arguments)), c.want)
		})
	}
}
