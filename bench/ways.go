package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// ways times one call through each way in, with a small result and a large one.
func (l *lab) ways() {
	const large = 7_000_000
	s := l.trivial(1)
	s.serve()
	address, socket := s.status("listen"), s.status("socket")
	web := l.setup(object{"s": object{"url": "http://" + l.startHTTPServer()}})
	for _, way := range []struct {
		name string
		call func(work load) timing
	}{
		{"`call`", func(work load) timing {
			return timed(func() { expect(s.ours("call", "s__echo", "bytes="+strconv.Itoa(work.bytes)), "pong") })
		}},
		{"the socket", func(work load) timing { return work.connected(l, oursLine, socket) }},
		{"`/mcp`", func(work load) timing {
			return work.asMCPClients(oursLine, func() mcpConn { return l.dialHTTP(address) })
		}},
		{"`mcp`", func(work load) timing {
			return work.asMCPClients(oursLine, func() mcpConn { return l.dialStdio(s.ourCommand("mcp"), work) })
		}},
		{"a script on the socket", func(work load) timing {
			return scriptOn(socket, l, fmt.Sprintf("return (await tools.s__echo({bytes: %d})).slice(-4)", work.bytes))
		}},
		{"the socket, to a server on HTTP", func(work load) timing { return work.connected(l, oursLine, web.status("socket")) }},
	} {
		t := medians(way.call(load{calls: 200, callers: 1}), way.call(load{calls: 2, callers: 1, bytes: large}))
		report("A call by "+way.name+": small; 7 MB", "%s; %s", short(t[0]), short(t[1]))
	}
}

// scriptOn returns a run of code on a connection of its own. The code must return "pong".
func scriptOn(socket string, l *lab, code string) timing {
	conn := dial(socket)
	l.later(func() { _ = conn.Close() })
	to := newLink(conn, conn, load{})
	request := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "script", "params": object{"code": code}}))
	return timed(func() {
		must(to.Write(append(request, '\n')))
		expect(string(must(to.ReadSlice('\n'))), `"text":"pong"`)
	})
}

// clientStarts times what a person waits for when an MCP client starts, with a warm daemon.
func (l *lab) clientStarts() {
	s := l.trivial(580)
	s.serve()
	address := s.status("listen")
	start := func(connect func() mcpConn) timing {
		return func() (took time.Duration) {
			l.scope(func() {
				took = timed(func() {
					conn := greet(connect())
					conn.send([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n"))
					expect(string(conn.receive()), `_579"`)
				})()
			})
			return took
		}
	}
	t := medians(
		start(func() mcpConn { return l.dialStdio(s.ourCommand("mcp"), load{bytes: 1 << 20}) }),
		start(func() mcpConn { return l.dialHTTP(address) }),
	)
	report("An MCP client's start and listing, 580 tools: `mcp`; `/mcp`", "%s; %s", short(t[0]), short(t[1]))
}

// neighbours times a small call beside a script that keeps a core busy.
func (l *lab) neighbours() {
	s := l.trivial(1)
	socket := s.status("socket")
	small := load{calls: 500, callers: 1}.connected(l, oursLine, socket)
	busy := scriptOn(socket, l, `const end = Date.now() + 300; while (Date.now() < end); return "pong"`)
	beside := func() time.Duration {
		done := make(chan time.Duration)
		go func() { done <- busy() }()
		defer func() { <-done }()
		time.Sleep(30 * time.Millisecond) // for the script's start
		return small()
	}
	t := medians(small, beside)
	report("A small call: alone; beside a script that takes a whole core", "%s; %s", short(t[0]), short(t[1]))
}

// scopes opens a scope in each of many projects, which share one server and have one of their own.
func (l *lab) scopes() {
	const count = 100
	own := entry("server")
	own["cwd"] = "."
	h := l.newHome(l.dir+"/bin/mcpbridge", object{"s": entry("server", "-tools", "50"), "own": own})
	var took time.Duration
	var project string
	for i := range count {
		project = h.project(fmt.Sprint("project", i))
		took += timed(func() { expect(h.ours(project, "call", "s__echo"), "pong") })()
	}
	pid := h.status(project, "pid")
	time.Sleep(3 * time.Second)
	report("100 scopes: memory; the first call in a new one", "%.0f MB; %s", megabytes(pid, "VmRSS"), short(took/count))
}
