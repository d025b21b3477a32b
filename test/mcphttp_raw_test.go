package test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A rawClient speaks Streamable HTTP by hand. All its requests have the id 1.
type rawClient struct {
	t            *testing.T
	url          string
	headers      map[string]string
	modern       bool
	capabilities object
}

// newRawClient returns a client of 2026-07-28, which needs no handshake.
func newRawClient(t *testing.T, url, token string) *rawClient {
	headers := map[string]string{"Authorization": "Bearer " + token}
	return &rawClient{t: t, url: url, headers: headers, modern: true, capabilities: object{}}
}

func (c rawClient) withHeader(name, value string) *rawClient {
	c.headers = maps.Clone(c.headers)
	c.headers[name] = value
	return &c
}

func (c rawClient) at(url string) *rawClient {
	c.url = url
	return &c
}

func (c rawClient) takingQuestions() *rawClient {
	c.capabilities = object{"elicitation": object{}}
	return &c
}

// inSession returns a client that has made the handshake.
func (c rawClient) inSession() *rawClient {
	c.t.Helper()
	c.modern = false
	greeting := c.begin("initialize", object{
		"protocolVersion": handshakeVersion,
		"capabilities":    c.capabilities,
		"clientInfo":      object{"name": "raw", "version": "1"},
	})
	testkit.Contains(c.t, greeting.whole(), "serverInfo")
	return c.withHeader("Mcp-Session-Id", greeting.header.Get("Mcp-Session-Id"))
}

// A rawAnswer is read in the background. Its status and header are set once it has any text, or is done.
type rawAnswer struct {
	t      *testing.T
	status int
	header http.Header
	text   syncBuffer
	done   chan struct{}
	hangUp context.CancelFunc
}

func (c *rawClient) send(method, body string) *rawAnswer {
	ctx, cancel := context.WithCancel(c.t.Context())
	a := &rawAnswer{t: c.t, done: make(chan struct{}), hangUp: cancel}
	request := testkit.Must(http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body)))
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	request.Host = c.headers["Host"]
	go func() {
		defer close(a.done)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			_, _ = io.WriteString(&a.text, err.Error())
			return
		}
		defer response.Body.Close()
		a.status, a.header = response.StatusCode, response.Header
		_, _ = io.Copy(&a.text, response.Body)
	}()
	return a
}

func (c *rawClient) post(message object) *rawAnswer {
	return c.send(http.MethodPost, encode(set(message, "jsonrpc", "2.0")))
}

func (c *rawClient) begin(method string, params object) *rawAnswer {
	meta := object{"progressToken": "p"}
	if c.modern {
		meta["io.modelcontextprotocol/protocolVersion"] = modernVersion
		meta["io.modelcontextprotocol/clientCapabilities"] = c.capabilities
		c = c.withHeader("Mcp-Protocol-Version", modernVersion).withHeader("Mcp-Method", method)
	}
	if name, named := params["name"].(string); named && c.modern {
		c = c.withHeader("Mcp-Name", name)
	}
	return c.post(object{"id": 1, "method": method, "params": set(maps.Clone(params), "_meta", meta)})
}

func (c *rawClient) beginCall(tool string, arguments object) *rawAnswer {
	return c.begin("tools/call", object{"name": tool, "arguments": arguments})
}

func (c *rawClient) call(tool string, arguments object) string {
	c.t.Helper()
	return c.beginCall(tool, arguments).whole()
}

func (c *rawClient) listTools() *rawAnswer { return c.begin("tools/list", object{}) }

// listen returns the client's stream of news, once that is open.
func (c *rawClient) listen(uris ...string) *rawAnswer {
	c.t.Helper()
	if c.modern {
		wanted := object{"toolsListChanged": true, "resourceSubscriptions": append([]string{}, uris...)}
		return c.begin("subscriptions/listen", object{"notifications": wanted}).await("acknowledged")
	}
	for _, uri := range uris {
		c.begin("resources/subscribe", object{"uri": uri}).is(http.StatusOK, `"result"`)
	}
	return c.send(http.MethodGet, "").await(":\n\n")
}

func (a *rawAnswer) await(text string) *rawAnswer {
	a.t.Helper()
	testkit.Eventually(a.t, text, func() bool { return a.ended() || strings.Contains(a.text.String(), text) })
	testkit.Contains(a.t, a.text.String(), text)
	return a
}

func (a *rawAnswer) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

func (a *rawAnswer) whole() string {
	a.t.Helper()
	testkit.Eventually(a.t, "the end of an answer", a.ended)
	return a.text.String()
}

func (a *rawAnswer) is(status int, parts ...string) {
	a.t.Helper()
	testkit.Contains(a.t, a.whole(), parts...)
	testkit.Equal(a.t, a.status, status)
}

var eventData = regexp.MustCompile(`(?m)^data: (.*)$`)

// questionID waits for a question on a stream of the handshake era.
func (a *rawAnswer) questionID() json.RawMessage {
	a.t.Helper()
	a.await("elicitation/create").await("}\n\n")
	return rawjson.Get([]byte(eventData.FindStringSubmatch(a.text.String())[1]), "id")
}

// requestState returns that of an answer which has a question.
func (a *rawAnswer) requestState() string {
	a.t.Helper()
	a.is(http.StatusOK, "input_required")
	return rawjson.Text([]byte(a.whole()), "result", "requestState")
}

var pidInJSON = regexp.MustCompile(`\\npid=(\d+)`)

// pidIn returns the process in the result of a fake server's env tool.
func pidIn(t *testing.T, result string) int {
	t.Helper()
	match := pidInJSON.FindStringSubmatch(result)
	if match == nil {
		t.Fatalf("no pid in %s", result)
	}
	return testkit.Must(strconv.Atoi(match[1]))
}

// serveMCP starts an endpoint, and returns a client of /mcp with the daemon's token.
func (u *user) serveMCP() (daemon *process, client *rawClient) {
	daemon, url := u.serve()
	return daemon, newRawClient(u.t, url+"/mcp", "the-token")
}

func (c *rawClient) withToken(token string) *rawClient {
	return c.withHeader("Authorization", "Bearer "+token)
}
