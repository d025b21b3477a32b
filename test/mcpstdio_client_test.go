package test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A lineClient speaks raw JSON-RPC lines to `mcpbridge mcp`.
type lineClient struct {
	*process
	in       io.WriteCloser
	modern   bool
	asks     string // its capabilities
	greeting string
	lastID   int
	taken    map[int]bool // the lines that await has returned
}

const (
	canBeAsked  = `{"elicitation":{}}`
	pastFloat   = "9007199254740993"
	toolsChange = "notifications/tools/list_changed"
	oneUpdate   = `{"say":[{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"note://1"}}]}`
)

var fourLists = []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"}

func inBothEras(t *testing.T, test func(t *testing.T, modern bool)) {
	t.Parallel()
	for name, modern := range map[string]bool{"handshake": false, "2026-07-28": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, modern)
		})
	}
}

// withParts is a fake server with prompts and resources, which signs its answers with label.
func (u *user) withParts(label string, flags ...string) object {
	return u.fake(append(flags, "-parts", label)...)
}

// lineClient starts `mcpbridge mcp` and greets it. A modern client also listens for changed lists.
func (u *user) lineClient(modern bool, capabilities string, args ...string) *lineClient {
	u.t.Helper()
	return u.lineClientOf("mcpbridge", modern, capabilities, args...)
}

func (u *user) lineClientOf(program string, modern bool, capabilities string, args ...string) *lineClient {
	u.t.Helper()
	c := &lineClient{process: u.prepare(program, append([]string{"mcp"}, args...)...), modern: modern}
	c.asks = capabilities
	c.taken = make(map[int]bool)
	c.Stdin = nil
	c.in = testkit.Must(c.StdinPipe())
	testkit.Equal(u.t, c.Start(), nil)
	u.t.Cleanup(func() {
		_ = c.Process.Kill()
		_ = c.Wait()
		if u.t.Failed() {
			out := c.stdout.String()
			u.t.Logf("the client's last lines:\n%s%s", out[max(0, len(out)-1200):], c.stderr.String())
		}
	})
	if modern {
		c.greeting = c.ask("server/discover", "{}")
		c.listen(`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`)
		return c
	}
	c.greeting = c.ask("initialize",
		`{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`,"clientInfo":{"name":"c","version":"1"}}`)
	c.write(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

func (c *lineClient) write(line string) { _, _ = io.WriteString(c.in, line+"\n") }

// send returns the request's id.
func (c *lineClient) send(method, params string) string {
	c.lastID++
	return c.sendAs(fmt.Sprint(c.lastID), method, params)
}

func (c *lineClient) sendAs(id, method, params string) string {
	if c.modern {
		meta := rawjson.Parse(rawjson.Get([]byte(params), "_meta"))
		meta.Set("io.modelcontextprotocol/protocolVersion", rawjson.String("2026-07-28"))
		meta.Set("io.modelcontextprotocol/clientCapabilities", []byte(c.asks))
		meta.Set("io.modelcontextprotocol/logLevel", rawjson.String("info"))
		params = string(rawjson.With([]byte(params), "_meta", meta.JSON()))
	}
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return id
}

func (c *lineClient) lines() []string {
	lines := strings.Split(c.stdout.String(), "\n")
	return lines[:len(lines)-1]
}

// await returns the first line that fits and has not been returned before.
func (c *lineClient) await(what string, fits func(line []byte) bool) (found string) {
	c.t.Helper()
	testkit.Eventually(c.t, what, func() bool {
		for i, line := range c.lines() {
			if !c.taken[i] && fits([]byte(line)) {
				c.taken[i] = true
				found = line
				return true
			}
		}
		return false
	})
	return found
}

func (c *lineClient) answer(id string) string {
	c.t.Helper()
	return c.await("the answer to "+id, func(line []byte) bool {
		return rawjson.Equal(rawjson.Get(line, "id"), []byte(id)) && rawjson.Get(line, "method") == nil
	})
}

func (c *lineClient) hears(method string) string {
	c.t.Helper()
	return c.await(method, func(line []byte) bool { return rawjson.Text(line, "method") == method })
}

// changesHeard counts the notifications of a changed list.
func (c *lineClient) changesHeard() int {
	return len(slices.DeleteFunc(c.lines(), func(line string) bool {
		return !strings.Contains(rawjson.Text([]byte(line), "method"), "list_changed")
	}))
}

func (c *lineClient) ask(method, params string) string {
	c.t.Helper()
	return c.answer(c.send(method, params))
}

func toolParams(name, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)
}

func (c *lineClient) call(name, arguments string) string {
	c.t.Helper()
	return c.ask("tools/call", toolParams(name, arguments))
}

func (c *lineClient) cancel(id string) {
	c.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`)
}

func (c *lineClient) listen(filter string) string {
	c.t.Helper()
	c.send("subscriptions/listen", `{"notifications":`+filter+`}`)
	return c.hears("notifications/subscriptions/acknowledged")
}

// subscribe reports whether the subscription was made.
func (c *lineClient) subscribe(uri string) bool {
	c.t.Helper()
	if c.modern {
		return strings.Contains(c.listen(fmt.Sprintf(`{"resourceSubscriptions":[%q]}`, uri)), uri)
	}
	return rawjson.Get([]byte(c.ask("resources/subscribe", encode(object{"uri": uri}))), "result") != nil
}

// question makes a call and waits for its question. reply answers that, and returns the id of the call's result.
func (c *lineClient) question(name, arguments string) (text string, reply func(answer string) string) {
	c.t.Helper()
	params := toolParams(name, arguments)
	id := c.send("tools/call", params)
	if !c.modern {
		text = c.hears("elicitation/create")
		return text, func(answer string) string {
			c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.Get([]byte(text), "id"), answer))
			return id
		}
	}
	text = c.answer(id)
	return text, func(answer string) string {
		again := rawjson.With([]byte(params), "requestState", rawjson.Get([]byte(text), "result", "requestState"))
		again = rawjson.With(again, "inputResponses", rawjson.With(nil, "mcpbridge", json.RawMessage(answer)))
		return c.send("tools/call", string(again))
	}
}

// names returns the names of the entries that a list has under key.
func (c *lineClient) names(method, key string) (names []string) {
	c.t.Helper()
	for entry := range rawjson.Items(rawjson.Get([]byte(c.ask(method, "{}")), "result", key)) {
		names = append(names, rawjson.Text(entry, "name"))
	}
	return names
}

func (c *lineClient) pidOfA() (pid int) {
	c.t.Helper()
	_, after, _ := strings.Cut(c.call("a__env", "{}"), `\npid=`)
	if _, err := fmt.Sscanf(after, "%d", &pid); err != nil {
		c.t.Fatal("the server did not tell its pid")
	}
	return pid
}
