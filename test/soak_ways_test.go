package test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A soakWay is a way in. Unlike the other tests' clients, it takes any failure for an answer.
type soakWay struct {
	name string
	use  func(context.Context, *visit)
}

// lastingWay is the one whose client does not vanish.
const lastingWay = "mcp, kept open"

// The last of them subscribes.
var soakWays = []soakWay{
	{"call", func(ctx context.Context, v *visit) {
		w, arguments := v.write()
		v.command(ctx, w, encode(arguments), "call", v.tool(), "-")
	}},
	{"exec", func(ctx context.Context, v *visit) {
		w, arguments := v.write()
		v.command(ctx, w, useBlock(v.tool(), encode(arguments)), "exec")
	}},
	{"ask", func(ctx context.Context, v *visit) {
		w, arguments := v.write()
		v.command(ctx, w, "", "ask", v.prompt(arguments))
	}},
	{"script", func(ctx context.Context, v *visit) {
		w, arguments := v.write()
		v.command(ctx, w, v.code(arguments), "script", "-")
	}},
	{"socket", bySocket},
	{"/v1/messages", byMessages},
	{"/mcp, handshake", func(ctx context.Context, v *visit) { byHTTP(ctx, v, false) }},
	{"/mcp, 2026-07-28", func(ctx context.Context, v *visit) { byHTTP(ctx, v, true) }},
	{lastingWay, byLastingLink},
	{"connected client", byConnectedClient},
	{"mcp, handshake", func(ctx context.Context, v *visit) { byLink(ctx, v, false, "mcp") }},
	{"mcp, 2026-07-28", func(ctx context.Context, v *visit) { byLink(ctx, v, true, "mcp") }},
}

// output runs a command until it ends or ctx does.
func (v *visit) output(ctx context.Context, stdin string, args ...string) (stdout, stderr string) {
	p := v.caller.scopes[v.scope].piping(stdin).start(v.flags(args...)...)
	defer context.AfterFunc(ctx, func() { _ = p.Process.Kill() })()
	_ = p.Wait()
	return p.stdout.String(), p.stderr.String()
}

func (v *visit) command(ctx context.Context, w *soakWrite, stdin string, args ...string) {
	stdout, stderr := v.output(ctx, stdin, args...)
	v.caller.book.tell(w, stdout+stderr)
}

func bySocket(ctx context.Context, v *visit) {
	status, _ := v.output(ctx, "", "status", "--json")
	path := rawjson.Text([]byte(status), "socket")
	if path == "" {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	requests := v.requests()
	w, arguments := v.write()
	requests = append(requests, soakRequest{w, "script", object{"code": v.code(arguments)}})
	w, arguments = v.write()
	requests = append(requests, soakRequest{w, "run", object{"prompt": v.prompt(arguments), "brief": true}})
	for _, request := range requests {
		if v.profile != "" {
			request.params["profile"] = v.profile
		}
	}
	(&soakLines{in: conn, out: bufio.NewReader(conn)}).exchange(v, requests...)
}

// soakLines is a client of the socket, or of `mcpbridge mcp`.
type soakLines struct {
	in      io.WriteCloser
	out     *bufio.Reader
	process *process
	meta    object
	lastID  int
}

// send numbers requests from 1, so that all clients have the same ids.
func (l *soakLines) send(method string, params object) int {
	l.lastID++
	if l.meta != nil {
		params["_meta"] = l.meta
	}
	_, _ = fmt.Fprintln(l.in, encode(object{"jsonrpc": "2.0", "id": l.lastID, "method": method, "params": params}))
	return l.lastID
}

// exchange sends requests together, and reads until each has its answer or the connection ends.
func (l *soakLines) exchange(v *visit, requests ...soakRequest) {
	open := make(map[int]soakRequest)
	for _, request := range requests {
		open[l.send(request.method, request.params)] = request
	}
	for len(open) > 0 {
		line, err := l.out.ReadBytes('\n')
		if err != nil {
			return
		}
		if rawjson.Get(line, "method") != nil {
			v.caller.book.hear(v, string(line))
			continue
		}
		id := rawjson.Int(line, "id")
		if request := open[id]; request.write != nil {
			v.caller.book.tell(request.write, string(line))
		} else if answerTag.MatchString(angles.Replace(string(line))) {
			v.caller.t.Errorf("%s got an answer that it was not waiting for: %s", v.way.name, line)
		}
		delete(open, id)
	}
}

func (l *soakLines) kill() { _ = l.process.Process.Kill() }

func (l *soakLines) close() {
	_ = l.in.Close()
	_, _ = io.Copy(io.Discard, l.out)
	_ = l.process.Wait()
}

func (v *visit) startLink(args ...string) *soakLines {
	v.becomeClient()
	p := v.caller.scopes[v.scope].lasting(v.flags(args...)...)
	p.Stdin = nil
	p.Stdout = nil
	l := &soakLines{process: p, in: testkit.Must(p.StdinPipe()), out: bufio.NewReader(testkit.Must(p.StdoutPipe()))}
	testkit.Equal(v.caller.t, p.Start(), nil)
	return l
}

func soakGreeting() object {
	info := object{"name": "soak", "version": "1"}
	return object{"protocolVersion": handshakeVersion, "capabilities": object{}, "clientInfo": info}
}

func (v *visit) wantedNews() object {
	return object{"notifications": object{"toolsListChanged": true, "resourceSubscriptions": []string{v.resource()}}}
}

func byLink(ctx context.Context, v *visit, modern bool, args ...string) {
	l := v.startLink(args...)
	defer l.close()
	defer context.AfterFunc(ctx, l.kill)()
	if modern {
		l.meta = object{
			"io.modelcontextprotocol/protocolVersion":    modernVersion,
			"io.modelcontextprotocol/clientCapabilities": object{},
		}
		l.send("subscriptions/listen", v.wantedNews())
	} else {
		l.exchange(v, soakRequest{method: "initialize", params: soakGreeting()})
		l.exchange(v, soakRequest{method: "resources/subscribe", params: object{"uri": v.resource()}})
	}
	l.exchange(v, soakRequest{method: "tools/list", params: object{}})
	l.exchange(v, v.requests()...)
}

// byConnectedClient starts what `connect` wrote in the client's file.
func byConnectedClient(ctx context.Context, v *visit) {
	v.server = connectedServer
	v.ownNames = true
	byLink(ctx, v, v.caller.random.IntN(2) == 0, slices.Clip(v.caller.connectedArgs)...)
}

// byLastingLink vanishes only when it hangs.
func byLastingLink(ctx context.Context, v *visit) {
	c := v.caller
	v.scope = "other"
	v.profile = ""
	fresh := c.link == nil
	if fresh {
		c.link = v.startLink("mcp")
		c.linkName = v.client
	}
	v.client = c.linkName
	link := c.link
	defer context.AfterFunc(ctx, link.kill)()
	if fresh {
		link.exchange(v, soakRequest{method: "initialize", params: soakGreeting()})
	}
	link.exchange(v, v.requests()...)
	if !alive(link.process.Process.Pid) {
		c.close()
		c.link = nil
		if !fresh {
			c.t.Errorf("`mcpbridge mcp` ended: %v: %s", link.process.ProcessState, link.process.stderr.String())
		}
	}
}

// endpoint returns a client of the service, which has one scope.
func (v *visit) endpoint(path string) *rawClient {
	v.scope = serviceScope
	token := "the-token"
	if v.profile != "" {
		token = "the-ci-token"
	}
	return newRawClient(v.caller.t, "http://"+v.caller.address+path, token)
}

// until returns what has come of an answer when it ends or ctx does.
func (a *rawAnswer) until(ctx context.Context) string {
	defer a.hangUp()
	defer context.AfterFunc(ctx, a.hangUp)()
	<-a.done
	return a.text.String()
}

func byMessages(ctx context.Context, v *visit) {
	c := v.endpoint("/v1/messages").withHeader("Anthropic-Version", "2023-06-01")
	w, arguments := v.write()
	request := object{
		"model":      "claude-sonnet-5-6",
		"max_tokens": 999,
		"stream":     v.caller.random.IntN(2) == 0,
		"tools":      []object{{"type": "mcp_toolset", "mcp_server_name": v.server}},
		"messages":   []object{{"role": "user", "content": v.prompt(arguments)}},
	}
	v.caller.book.tell(w, c.send(http.MethodPost, encode(request)).until(ctx))
}

func byHTTP(ctx context.Context, v *visit, modern bool) {
	v.becomeClient()
	c := v.endpoint("/mcp")
	c.modern = modern
	var news *rawAnswer
	if modern {
		c = c.at(c.url + "?client=" + v.client)
		news = c.begin("subscriptions/listen", v.wantedNews())
	} else {
		greeting := c.begin("initialize", soakGreeting())
		if !strings.Contains(greeting.until(ctx), "serverInfo") {
			return
		}
		c = c.withHeader("Mcp-Session-Id", greeting.header.Get("Mcp-Session-Id"))
		c.begin("resources/subscribe", object{"uri": v.resource()}).until(ctx)
		news = c.send(http.MethodGet, "")
	}
	answers := make(map[*soakWrite]*rawAnswer)
	for _, request := range v.requests() {
		answers[request.write] = c.begin(request.method, request.params)
		defer context.AfterFunc(ctx, answers[request.write].hangUp)()
	}
	for w, answer := range answers {
		v.caller.book.tell(w, answer.until(ctx))
	}
	news.hangUp()
	v.caller.book.hear(v, news.until(ctx))
	if !modern && ctx.Err() == nil {
		c.send(http.MethodDelete, "").until(ctx)
	}
}
