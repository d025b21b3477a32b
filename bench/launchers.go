package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// beforeInstalls is the last release that ran npx and uvx at each start.
const beforeInstalls = "b5656b7"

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

func (l *lab) npxStart() {
	fillNpxCache()
	start := func(program string) firstCall {
		args := []string{"-y", pinned(official + "filesystem"), l.dir}
		h := l.newHome(program, object{"s": object{"command": "npx", "args": args}})
		h.useNpxCache()
		project := h.project("project")
		return firstCall{h, project, []string{"call", "s__read_text_file", "path=" + project + "/note.txt"}, "pong"}
	}
	ours, released, peer := start("mcpbridge"), start(l.binaryAt(beforeInstalls)), start("mcporter")
	mcporter := func() {
		expect(peer.home.run(peer.project, "mcporter", "--config", peer.home.config,
			"call", "s.read_text_file", "path="+peer.project+"/note.txt"), "pong")
	}
	times := medians(ours.time, released.time, timed(mcporter))
	ratio := float64(min(times[1], times[2])) / float64(times[0])
	comparison{
		work:     "First call to an `npx` server, no daemon",
		ours:     short(times[0]),
		released: short(times[1]) + " (" + beforeInstalls + ")",
		peer:     "mcporter " + short(times[2]),
		ratio:    ratio,
		target:   "3x both",
		missed:   ratio < 3,
	}.print()
	ourMemory, releasedMemory := ours.memory(), released.memory()
	ratio = releasedMemory.megabytes / ourMemory.megabytes
	comparison{
		work:     "Memory of that server",
		ours:     ourMemory.String(),
		released: releasedMemory.String() + " (" + beforeInstalls + ")",
		ratio:    ratio,
		target:   "2x less",
		missed:   ratio < 2,
	}.print()
}

func (l *lab) uvxStart() {
	cache := filepath.Join(must(os.UserCacheDir()), "mcpbridge-tools", "uvx")
	runBuildTool("uvx", "--quiet", "--cache-dir", cache, timeServer, "--help")
	start := func(program, command string, args ...string) firstCall {
		env := object{"UV_CACHE_DIR": cache, "UV_OFFLINE": "1"}
		h := l.newHome(program, object{"s": object{"command": command, "args": append(args, "--local-timezone=UTC"), "env": env}})
		return firstCall{h, h.project("project"), []string{"call", "s__get_current_time", "timezone=UTC"}, "datetime"}
	}
	program := must(filepath.Glob(cache + "/archive-v*/*/bin/mcp-server-time"))[0]
	ours := start("mcpbridge", "uvx", timeServer)
	released := start(l.binaryAt(beforeInstalls), "uvx", timeServer)
	direct := start("mcpbridge", program)
	row := func(work, ours, released, direct string, ratio float64) {
		comparison{
			work:     work,
			ours:     ours,
			released: fmt.Sprintf("%s (%s)", released, beforeInstalls),
			peer:     "the program itself " + direct,
			ratio:    ratio,
			target:   "within 15% of the program",
			missed:   ratio < 1/1.15,
		}.print()
	}
	times := medians(ours.time, released.time, direct.time)
	row("First call to a `uvx` server, no daemon", short(times[0]), short(times[1]), short(times[2]), float64(times[2])/float64(times[0]))
	ourMemory, directMemory := ours.memory(), direct.memory()
	row("Memory of that server", ourMemory.String(), released.memory().String(), directMemory.String(),
		directMemory.megabytes/ourMemory.megabytes)
}
