package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// sdkServer is a real server, on mcp-go.
func sdkServer(runs *atomic.Int64) *server.MCPServer {
	s := server.NewMCPServer("sdk", "1", server.WithToolCapabilities(true))
	s.AddTool(mcp.NewTool("count"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(fmt.Sprint("run ", runs.Add(1))), nil
	})
	return s
}

func serveModern() {
	time.Sleep(testkit.Must(time.ParseDuration(os.Args[2])))
	_ = server.ServeStdio(sdkServer(new(atomic.Int64)))
	syscall.Exit(0)
}

func serve(t *testing.T, handler http.Handler) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// handshakeOnly makes a server refuse 2026-07-28, as older ones do.
func handshakeOnly(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") == "2026-07-28" {
			http.Error(w, "unsupported version", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func TestTransportsAreFoundByThemselves(t *testing.T) {
	for want, handler := range map[string]func(*server.MCPServer) http.Handler{
		"http 2026-07-28": func(s *server.MCPServer) http.Handler { return server.NewStreamableHTTPServer(s) },
		"http 2025-11-25": func(s *server.MCPServer) http.Handler { return handshakeOnly(server.NewStreamableHTTPServer(s)) },
		"sse 2025-11-25":  func(s *server.MCPServer) http.Handler { return server.NewSSEServer(s, server.WithSSEEndpoint("/mcp")) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			sdk := sdkServer(new(atomic.Int64))
			c := open(t, mcpclient.Config{Name: "s", URL: serve(t, handler(sdk)) + "/mcp"})
			testkit.Contains(t, testkit.Must(c.call("count", "{}")), "run 1")
			testkit.Equal(t, c.Status().Transport+" "+c.Status().Protocol, want)
			testkit.Eventually(t, "the new tool", func() bool {
				sdk.AddTool(mcp.NewTool("newcomer"), nil)
				return c.has("newcomer")
			})
		})
	}
}

func TestModernStdio(t *testing.T) {
	t.Parallel()
	for _, delay := range []string{"0s", "1500ms"} { // the second outlasts the probe
		c := open(t, mcpclient.Config{Name: "s", Command: testkit.Must(os.Executable()), Args: []string{"modern", delay}})
		testkit.Contains(t, testkit.Must(c.call("count", "{}")), "run 1")
	}
}

func TestAServerThatIsDownRunsNothing(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(server.NewStreamableHTTPServer(sdkServer(new(atomic.Int64))))
	c := open(t, mcpclient.Config{Name: "s", URL: web.URL})
	tool := testkit.Must(c.Ready(t.Context())).Tools[0]
	_ = web.Config.Close()
	testkit.Eventually(t, "a refused connection", func() bool {
		_, err := c.Call(t.Context(), mcpclient.Call{Tool: tool, Arguments: []byte("{}")})
		return strings.HasPrefix(err.Error(), "not run")
	})
	testkit.Equal(t, c.Status().State, mcpclient.Failed)
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	for want, handler := range map[string]http.Handler{
		"redirects to": http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect),
		"403":          http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }),
		"500": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Authorization")+r.URL.RawQuery, http.StatusInternalServerError)
		}),
		"check the URL": http.NotFoundHandler(),
	} {
		_, err := open(t, mcpclient.Config{Name: "s", URL: serve(t, handler) + "/?key=in-the-url", Headers: map[string]string{"Authorization": "Bearer in-the-header"}}).Ready(t.Context())
		testkit.Fails(t, err, want, "!in-the-")
	}
}

func TestInputRequiredAndTasks(t *testing.T) {
	t.Parallel()
	const question = `"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?"}}}`
	var answer atomic.Value
	c := open(t, mcpclient.Config{Name: "s", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&request)
		result := `{"supportedVersions":["2026-07-28"],"capabilities":{},"tools":[{"name":"slow"}]}`
		switch method := r.Header.Get("Mcp-Method"); {
		case method == "tools/call" && rawjson.Text(request, "params", "requestState") != "kept":
			result = `{"resultType":"input_required","requestState":"kept",` + question + `}`
		case method == "tools/call" && rawjson.Text(request, "params", "inputResponses", "q", "action") == "accept":
			result = `{"resultType":"task","taskId":"t1","status":"working","pollIntervalMs":1}`
		case method == "tasks/update":
			answer.Store(rawjson.Text(request, "params", "inputResponses", "q", "action"))
		case method == "tasks/get" && answer.Load() == nil:
			result = `{"status":"input_required","pollIntervalMs":1,` + question + `}`
		case method == "tasks/get":
			result = fmt.Sprintf(`{"status":"completed","result":{"content":[],"said":"%s %s"}}`, r.Header.Get("Mcp-Name"), answer.Load())
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.Get(request, "id"), result)
	}))})
	var asked []string
	result, err := c.try(t.Context(), "slow", "{}", mcpclient.Call{Elicit: func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
		asked = append(asked, rawjson.Text(params, "message"))
		return []byte(`{"action":"accept"}`), nil
	}})
	testkit.Equal(t, fmt.Sprint(result, err), `{"content":[],"said":"t1 accept"}<nil>`)
	testkit.Equal(t, strings.Join(asked, " "), "Sure? Sure?")
}
