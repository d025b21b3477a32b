package main

import (
	"context"
	"os"
	"path/filepath"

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
	socket := s.status("socket")
	overSocket := func(code string) timing { return scriptOn(socket, l, code) }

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
