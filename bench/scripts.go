package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Each script returns "pong" only if its calls were answered in full.
const (
	oneCall    = `return await tools.s__echo({})`
	fiftyCalls = `let whole = 0
		for (let i = 0; i < 50; i++) if ((await tools.s__echo({bytes: 4096})).endsWith("pong")) whole++
		return whole === 50 ? "pong" : whole`
	largeResult = `const text = await tools.s__echo({bytes: 5e6})
		return text.length > 4e6 ? text.slice(-4) : text.length`
)

// scripts times whole scripts, each from the request to its result, with the server already running.
func (l *lab) scripts() {
	s := l.trivial(1)
	s.ours("call", "s__echo")
	conn := dial(s.status("socket"))
	defer conn.Close()
	socket := newLink(conn, conn, load{})
	overSocket := func(code string) timing {
		request := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "script", "params": object{"code": code}}))
		return timed(func() {
			must(socket.Write(append(request, '\n')))
			expect(string(must(socket.ReadSlice('\n'))), `"text":"pong"`)
		})
	}

	file := filepath.Join(l.dir, "one.js")
	check(os.WriteFile(file, []byte(oneCall), 0o600))
	byCommand := timed(func() { expect(s.ours("script", file), "pong") })

	servers := []bridge.Server{{Config: mcpclient.Config{Name: "s", Command: "server"}}}
	router := must(bridge.Open(bridge.Config{Servers: servers}, bridge.Options{}))
	defer router.Close()
	inGo := timed(func() {
		expect(string(must(router.Script(context.Background(), new(bridge.Caller), oneCall))), `"text":"pong"`)
	})

	t := medians(overSocket(oneCall), byCommand, inGo, overSocket(fiftyCalls), overSocket(largeResult))
	report("A script of one call: socket; CLI; Go", "%s; %s; %s", short(t[0]), short(t[1]), short(t[2]))
	report("A script of 50 calls in turn, 4 KB each", "%s", short(t[3]))
	report("A script over a 5 MB result", "%s", short(t[4]))
}

// beforeScripts is a revision that does not link QuickJS.
const beforeScripts = "60e265f"

// engine measures what linking QuickJS costs those who run no script.
func (l *lab) engine() {
	var calls []timing
	var memories, sizes []string
	for _, program := range []string{l.binaryAt(beforeScripts), l.dir + "/bin/mcpbridge"} {
		h := l.newHome(program, object{"s": entry("server")})
		project := h.project("work")
		call := timed(func() { expect(h.ours(project, "call", "s__echo"), "pong") })
		call()
		pid := h.status(project, "pid")
		time.Sleep(3 * time.Second)
		calls = append(calls, call)
		memories = append(memories, fmt.Sprintf("%.1f MB (%.1f MB)", megabytes(pid, "VmRSS"), megabytes(pid, "RssAnon")))
		sizes = append(sizes, fmt.Sprintf("%.1f MB", float64(must(os.Stat(program)).Size())/1e6))
	}
	t := medians(calls...)
	report("Warm CLI call: before scripts; now", "%s; %s", short(t[0]), short(t[1]))
	report("Idle daemon (of that, not mapped from files): before scripts; now", "%s; %s", memories[0], memories[1])
	report("Binary: before scripts; now", "%s; %s", sizes[0], sizes[1])
}
