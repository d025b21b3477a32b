package main

import (
	"os"
	"path/filepath"
	"time"
)

// timeServer is a published Python server, at a pinned version.
const timeServer = "mcp-server-time@2026.10.19"

// A firstCall finds no daemon running. Its server is installed.
type firstCall struct {
	home    *home
	project string
	args    []string
	answer  string
}

func (c firstCall) call() { expect(c.home.ours(c.project, c.args...), c.answer) }

func (c firstCall) time() time.Duration {
	took := timed(c.call)()
	c.home.endDay()
	return took
}

// memory is that of the server's processes, without the daemon and its own helpers.
func (c firstCall) memory() footprint {
	c.call()
	defer c.home.endDay()
	return footprintOf(processTree(c.home.status(c.project, "servers.0.pid")))
}

// eachTime returns a script that hides a launcher from the bridge, so that it runs at each start, as in other clients.
func (l *lab) eachTime(launcher string) string {
	script := l.dir + "/bin/through-" + launcher
	check(os.WriteFile(script, []byte("#!/bin/sh\nexec "+launcher+` "$@"`), 0o700))
	return script
}

func (l *lab) npxStart() {
	fillNpxCache()
	start := func(program, command string) firstCall {
		args := []string{"-y", pinned(official + "filesystem"), l.dir}
		h := l.newHome(program, object{"s": object{"command": command, "args": args}})
		h.useNpxCache()
		project := h.project("project")
		return firstCall{h, project, []string{"call", "s__read_text_file", "path=" + project + "/note.txt"}, "pong"}
	}
	ours, launched, peer := start("mcpbridge", "npx"), start("mcpbridge", l.eachTime("npx")), start("mcporter", "npx")
	mcporter := func() {
		expect(peer.home.run(peer.project, "mcporter", "--config", peer.home.config,
			"call", "s.read_text_file", "path="+peer.project+"/note.txt"), "pong")
	}
	times := medians(ours.time, launched.time, timed(mcporter))
	printRow("First call to an `npx` server, no daemon", short(times[0]),
		"through npx "+short(times[1])+", mcporter "+short(times[2]), ratio(min(times[1], times[2]), times[0]))
	ourMemory, theirMemory := ours.memory(), launched.memory()
	printRow("Memory of that server", ourMemory.String(), "through npx "+theirMemory.String(),
		ratio(theirMemory.megabytes, ourMemory.megabytes))
}

func (l *lab) uvxStart() {
	cache := filepath.Join(must(os.UserCacheDir()), "mcpbridge-tools", "uvx")
	runBuildTool("uvx", "--quiet", "--cache-dir", cache, timeServer, "--help")
	start := func(command string, args ...string) firstCall {
		env := object{"UV_CACHE_DIR": cache, "UV_OFFLINE": "1"}
		h := l.newHome("mcpbridge", object{"s": object{"command": command, "args": append(args, "--local-timezone=UTC"), "env": env}})
		return firstCall{h, h.project("project"), []string{"call", "s__get_current_time", "timezone=UTC"}, "datetime"}
	}
	ours := start("uvx", timeServer)
	direct := start(must(filepath.Glob(cache + "/archive-v*/*/bin/mcp-server-time"))[0])
	times := medians(ours.time, direct.time)
	printRow("First call to a `uvx` server, no daemon", short(times[0]), "the program itself "+short(times[1]), ratio(times[1], times[0]))
	ourMemory, directMemory := ours.memory(), direct.memory()
	printRow("Memory of that server", ourMemory.String(), "the program itself "+directMemory.String(),
		ratio(directMemory.megabytes, ourMemory.megabytes))
}
