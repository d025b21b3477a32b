package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// An mcpConn is a plain MCP client's way to a server, with one request in flight.
type mcpConn interface {
	send(message []byte)
	// receive returns the answer to what was sent. It is valid until the next send.
	receive() []byte
}

// greet makes the handshake.
func greet(conn mcpConn) mcpConn {
	conn.send([]byte(`{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"))
	expect(string(conn.receive()), `"serverInfo"`)
	conn.send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"))
	return conn
}

// asMCPClients gives each caller a session of its own, and returns the time for a call.
func (l load) asMCPClients(p protocol, connect func() mcpConn) timing {
	conns := make([]mcpConn, l.callers)
	for i := range conns {
		conns[i] = greet(connect())
	}
	return l.together(func(caller, calls int) {
		for i := range calls {
			id := caller*calls + i
			conns[caller].send(l.request(p, id))
			answer := conns[caller].receive()
			l.verify(answer)
			verifyID(answer, id)
		}
	})
}

// verifyID looks at both ends, since the id may come before the result or after it.
func verifyID(answer []byte, id int) {
	member := fmt.Appendf(nil, `"id":"%d"`, id)
	reach := min(len(answer), 64)
	if !bytes.Contains(answer[:reach], member) && !bytes.Contains(answer[len(answer)-reach:], member) {
		panic(fmt.Sprintf("want the answer to call %d, got %.300s", id, answer))
	}
}

// An httpConn is one kept-alive connection. It does without http.Client, whose
// own work would take much of the machine from the contenders.
type httpConn struct {
	conn    net.Conn
	reader  *bufio.Reader
	path    string
	headers string
	body    bytes.Buffer
}

func (l *lab) dialHTTP(address string) *httpConn {
	conn := must(net.DialTCP("tcp", nil, must(net.ResolveTCPAddr("tcp", address))))
	l.later(func() { _ = conn.Close() })
	return &httpConn{
		conn:   conn,
		reader: bufio.NewReaderSize(conn, 1<<16),
		path:   "/mcp",
		headers: "Host: " + address + "\r\nAuthorization: Bearer token\r\n" +
			"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n",
	}
}

func (c *httpConn) do(method string, body []byte) *http.Response {
	const request = "%s %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s"
	must(fmt.Fprintf(c.conn, request, method, c.path, c.headers, len(body), body))
	response, err := http.ReadResponse(c.reader, nil)
	check(err)
	if response.StatusCode >= http.StatusMultipleChoices {
		panic(fmt.Sprintf("%s %s: %s: %.300s", method, c.path, response.Status, must(io.ReadAll(response.Body))))
	}
	return response
}

// send and receive make an httpConn a client of Streamable HTTP, where the answer is the POST's.
func (c *httpConn) send(message []byte) {
	response := c.do(http.MethodPost, message)
	defer response.Body.Close()
	c.body.Reset()
	must(c.body.ReadFrom(response.Body))
	if id := response.Header.Get("Mcp-Session-Id"); id != "" && !strings.Contains(c.headers, id) {
		c.headers += "Mcp-Session-Id: " + id + "\r\nMcp-Protocol-Version: 2025-11-25\r\n"
	}
}

func (c *httpConn) receive() []byte { return c.body.Bytes() }

// An sseConn is a client of the older transport, where answers come on a second connection.
type sseConn struct {
	*httpConn
	events *bufio.Reader
}

func (l *lab) dialSSE(address string, work load) *sseConn {
	stream := l.dialHTTP(address).do(http.MethodGet, nil) //nolint:bodyclose // the lab closes its connection
	c := &sseConn{httpConn: l.dialHTTP(address), events: newLink(nil, stream.Body, work).Reader}
	c.path = string(c.receive()) // the first event says where to post
	return c
}

func (c *sseConn) receive() []byte {
	for {
		line := must(c.events.ReadSlice('\n'))
		if data, found := bytes.CutPrefix(line, []byte("data: ")); found {
			return bytes.TrimSpace(data)
		}
	}
}

// A stdioConn is the client of a child process.
type stdioConn struct{ link }

func (c stdioConn) send(message []byte) { must(c.Write(message)) }

func (c stdioConn) receive() []byte { return must(c.ReadSlice('\n')) }
