package mcpclient_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

const big = "9007199254740993"

// An inbox collects what callbacks are given.
type inbox struct {
	mu    sync.Mutex
	lines []string
}

func (b *inbox) notify(method string, params json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = append(b.lines, method+string(params))
}

func (b *inbox) take(params json.RawMessage) { b.notify("", params) }

func (b *inbox) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.lines, "\n")
}

func (b *inbox) count(text string) int { return strings.Count(b.String(), text) }

func (b *inbox) await(t *testing.T, text string) {
	t.Helper()
	testkit.Eventually(t, text, func() bool { return b.count(text) > 0 })
}

func join(t *testing.T, pool *mcpclient.Pool, cfg mcpclient.Config, options mcpclient.ShareOptions) *client {
	return &client{Server: pool.Join(cfg, options), t: t}
}

func (c *client) items(kind mcpclient.Kind) string {
	return string(rawjson.Array(testkit.Must(c.Items(c.t.Context(), kind))...))
}

func addPrompt(sdk *server.MCPServer, name string) {
	sdk.AddPrompt(mcp.NewPrompt(name), func(_ context.Context, r mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return mcp.NewGetPromptResult("for "+r.Params.Arguments["who"], nil), nil
	})
}

// onEveryTransport runs check on mcp-go's server.
func onEveryTransport(t *testing.T, check func(*testing.T, *server.MCPServer, mcpclient.Config)) {
	for _, transport := range []string{modern, sessions, legacy, "stdio"} {
		t.Run(transport, func(t *testing.T) {
			sdk := server.NewMCPServer("sdk", "1", server.WithHooks(new(server.Hooks)), server.WithPaginationLimit(1),
				server.WithToolCapabilities(true), server.WithPromptCapabilities(true),
				server.WithResourceCapabilities(true, true))
			addPrompt(sdk, "one")
			addPrompt(sdk, "two")
			sdk.AddTool(mcp.NewTool("t"), nil)
			cfg := mcpclient.Config{Name: "s"}
			switch transport {
			case modern:
				cfg.URL = serve(t, server.NewStreamableHTTPServer(sdk))
			case sessions:
				cfg.URL = serve(t, handshakeOnly(server.NewStreamableHTTPServer(sdk, server.WithStateful(true))))
			case legacy:
				cfg.URL = serve(t, server.NewSSEServer(sdk, server.WithSSEEndpoint("/")))
			default:
				cfg.Serve = server.NewStdioServer(sdk).Listen
			}
			check(t, sdk, cfg)
		})
	}
}

func TestListsAndTheirChanges(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, sdk *server.MCPServer, cfg mcpclient.Config) {
		var first, second inbox
		pool := newPool(t)
		c := join(t, pool, cfg, mcpclient.ShareOptions{Notify: first.notify})
		pool.Join(cfg, mcpclient.ShareOptions{Notify: second.notify})
		testkit.Contains(t, c.items(mcpclient.Prompts), `"one"`, `"two"`)
		testkit.Equal(t, c.items(mcpclient.Templates), "[]")
		testkit.Contains(t, c.Listing().Info, `"sdk"`)
		testkit.Contains(t, c.Listing().Capabilities, `"prompts"`)
		params := []byte(`{"name":"one","arguments":{"who":"me"}}`)
		testkit.Contains(t, testkit.Must(c.Request(t.Context(), "prompts/get", params, mcpclient.Call{})), "for me")

		testkit.Eventually(t, "the stream of changes", func() bool {
			addPrompt(sdk, "three")
			return first.count("prompts/list_changed") > 0
		})
		second.await(t, "prompts/list_changed")
		testkit.Contains(t, c.items(mcpclient.Prompts), `"three"`)

		sdk.AddTool(mcp.NewTool("new"), nil)
		second.await(t, "tools/list_changed")
		testkit.Equal(t, names(c.Listing()), "new t")
	})
}

func TestUpdatesReachTheSubscribersOfAResource(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, sdk *server.MCPServer, cfg mcpclient.Config) {
		asked := make(chan context.Context, 2) // mcp-go sends updates to the session that asked
		sdk.GetHooks().AddBeforeAny(func(ctx context.Context, _ any, _ mcp.MCPMethod, request any) {
			if strings.Contains(string(rawjson.Marshal(request)), `"x://a"`) {
				asked <- ctx
			}
		})
		var news inbox
		c := join(t, newPool(t), cfg, mcpclient.ShareOptions{Notify: news.notify})
		var mine, other inbox
		defer testkit.Must(c.Subscribe(t.Context(), "x://a", mine.take))()
		defer testkit.Must(c.Subscribe(t.Context(), "x://ab", other.take))()
		session := <-asked
		update := map[string]any{"uri": "x://a", "n": json.Number(big)}
		testkit.Eventually(t, "an update", func() bool {
			_ = sdk.SendNotificationToClient(session, "notifications/resources/updated", update)
			return mine.count(big) > 0
		})
		testkit.Equal(t, other.String(), "")
		testkit.Equal(t, mine.count("subscriptionId"), 0)
		t.Log(c.Status().Protocol)
		testkit.Eventually(t, "a change of a list beside them", func() bool {
			addPrompt(sdk, "three")
			return news.count("prompts/list_changed") > 0
		})
	})
}

func TestServerEverything(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	program := filepath.Join(testkit.Root(), "test/npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	node, err := exec.LookPath("node")
	if _, missing := os.Stat(program); err != nil || missing != nil {
		t.Skip("needs node, and npm ci in test/npm")
	}
	cfg := mcpclient.Config{Name: "s", Command: node, Args: []string{program}, Inherited: map[string]string{}}
	opts := withStore(t)
	pool := mcpclient.NewPool(opts)
	testkit.Must(pool.Join(cfg, mcpclient.ShareOptions{}).Show(t.Context()))
	pool.Close()

	pool = mcpclient.NewPool(opts)
	defer pool.Close()
	c := join(t, pool, cfg, mcpclient.ShareOptions{})
	testkit.Contains(t, c.items(mcpclient.Prompts), "completable-prompt")
	testkit.Contains(t, c.items(mcpclient.Templates), "uriTemplate")
	uri := rawjson.Text(testkit.Must(c.Items(t.Context(), mcpclient.Resources))[0], "uri")
	testkit.Contains(t, c.Listing().Info, "everything")
	testkit.Expect(t, !c.Running(), "no running server, got %+v", c.Status())

	params := `{"ref":{"type":"ref/prompt","name":"completable-prompt"},"argument":{"name":"department","value":"E"}}`
	completed := testkit.Must(c.Request(t.Context(), "completion/complete", []byte(params), mcpclient.Call{}))
	testkit.Contains(t, completed, "Engineering")
	var updates inbox
	defer testkit.Must(c.Subscribe(t.Context(), uri, updates.take))()
	testkit.Must(c.call("toggle-subscriber-updates", "{}"))
	updates.await(t, uri)
}

func TestACallsStreamPassesExactly(t *testing.T) {
	t.Parallel()
	answered := make(chan struct{})
	event := func(w http.ResponseWriter, members string) {
		for _, letter := range "data: {\"jsonrpc\":\"2.0\",\r\ndata: " + members + "}\r\n\r\n" {
			_, _ = io.WriteString(w, string(letter))
			end(w, false)
		}
	}
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := peek(r)
		switch method := rawjson.Text(request, "method"); {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case method == "":
			close(answered)
		case method == "tools/call":
			w.Header().Set("Content-Type", "text/event-stream")
			meta := rawjson.Get(request, "params", "_meta")
			event(w, `"id":1,"method":"elicitation/create","params":{"max":`+big+`}`)
			<-answered
			event(w, fmt.Sprintf(`"method":"notifications/progress","params":{"progressToken":%s,"progress":%s}`,
				rawjson.Get(meta, "progressToken"), big))
			event(w, `"method":"notifications/message","params":{"z":1e999,"data":`+big+`}`)
			event(w, fmt.Sprintf(`"id":%s,"result":%s`, rawjson.Get(request, "id"), meta))
		default:
			status, response := script(func(string, json.RawMessage) string { return "" }).respond(request)
			answer(status, "application/json", response)(w, r, nil)
		}
	}))
	var got inbox
	meta := testkit.Must(open(t, mcpclient.Config{Name: "s", URL: url}).try(t.Context(), "t", "{}", mcpclient.Call{
		Meta:     []byte(`{"progressToken":"theirs","io.modelcontextprotocol/protocolVersion":"theirs","n":` + big + `}`),
		Progress: got.take,
		Log:      got.take,
		Elicit: func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
			got.take(params)
			return nil, errors.New("no one is there")
		},
	}))
	testkit.Contains(t, got.String(), `{"max":`+big, `"progress":`+big, `{"z":1e999,"data":`+big+`}`)
	testkit.Contains(t, meta, `"n":`+big)
	testkit.Contains(t, meta, "!theirs")
}

func TestRequestRunsNoTool(t *testing.T) {
	t.Parallel()
	_, err := fake(t, mcpclient.Config{}).Request(t.Context(), "tools/call", []byte(`{"name":"write"}`), mcpclient.Call{})
	testkit.Fails(t, err, "not run")
}
