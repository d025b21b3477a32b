package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// hubLine is as oursLine, since both put the server's name and two underscores before a tool's.
const hubLine = oursLine

// gateway compares the bridge as an MCP server with mcp-hub.
func (l *lab) gateway() {
	fmt.Println("\n| Work | mcpbridge | mcp-hub | Server alone | Ratio |")
	fmt.Println("| --- | --- | --- | --- | --- |")
	for _, row := range []gatewayRow{
		{work: "MCP on HTTP, 32 clients", load: load{calls: 6400, callers: 32}, memory: true},
		{work: "MCP on HTTP, one client", load: load{calls: 2000, callers: 1}},
		{work: "MCP on HTTP, 1 MB result", load: load{calls: 30, callers: 1, bytes: 1_000_000}},
		{work: "MCP on stdio, one client", load: load{calls: 2000, callers: 1}, stdio: true},
		{work: "MCP on stdio, `mcp SERVER`", load: load{calls: 2000, callers: 1}, stdio: true, oneServer: true},
	} {
		if wanted(row.work) {
			l.scope(func() { row.run(l) })
		}
	}
}

type gatewayRow struct {
	work  string
	load  load
	stdio bool // for mcpbridge and the server alone; mcp-hub has only HTTP

	oneServer bool // `mcp s`, where a tool keeps its name
	memory    bool // a row of memory follows
}

func (r gatewayRow) run(l *lab) {
	s := l.trivial(1)
	var ours, alone func() mcpConn
	words, line := []string{"mcp"}, oursLine
	if r.oneServer {
		words, line = []string{"mcp", "s"}, directLine
	}
	if r.stdio {
		ours = func() mcpConn { return l.dialStdio(s.ourCommand(words...), r.load) }
		alone = func() mcpConn { return l.dialStdio(l.command(nil, "server"), r.load) }
	} else {
		s.serve()
		ourAddress := s.status("listen")
		serverAddress := l.startHTTPServer()
		ours = func() mcpConn { return l.dialHTTP(ourAddress) }
		alone = func() mcpConn { return l.dialHTTP(serverAddress) }
	}
	hubAddress, hubPID := s.startHub()
	hub := func() mcpConn { return l.dialSSE(hubAddress, r.load) }

	times := medians(
		r.load.asMCPClients(line, ours),
		r.load.asMCPClients(hubLine, hub),
		r.load.asMCPClients(directLine, alone),
	)
	fmt.Printf("| %s | %s | %s | %s | %s |\n", r.work, rate(times[0]), rate(times[1]), rate(times[2]),
		ratio(times[1], times[0]))
	if !r.memory {
		return
	}
	ourPID := s.status("pid")
	time.Sleep(3 * time.Second)
	ourMemory := megabytes(ourPID, "VmRSS")
	hubMemory := megabytes(hubPID, "VmRSS")
	fmt.Printf("| Memory after that | %.0f MB | %.0f MB | | %s |\n", ourMemory, hubMemory,
		ratio(hubMemory, ourMemory))
}

func rate(perCall time.Duration) string { return fmt.Sprintf("%.0f calls/s", 1/perCall.Seconds()) }

// startHub starts mcp-hub so that it reaches nothing outside, and returns when its servers are ready.
func (s *setup) startHub() (address, pid string) {
	home := s.name + "-hub"
	check(os.MkdirAll(filepath.Join(s.dir, home, ".mcp-hub/cache"), 0o700))
	// It downloads its catalogue unless the saved one has a server and is under an hour old.
	s.write(home+"/.mcp-hub/cache/registry.json", object{
		"registry":            object{"servers": []object{{"id": "none", "name": "none"}}},
		"lastFetchedAt":       time.Now().UnixMilli(),
		"serverDocumentation": object{},
	})
	addressFile := filepath.Join(s.dir, home, "address")
	cmd := s.command([]string{"HOME=" + filepath.Join(s.dir, home), "ADDRESS_FILE=" + addressFile},
		"node", "--require", must(filepath.Abs("npm/loopback.cjs")), must(exec.LookPath("mcp-hub")),
		"--config", s.path, "--port", "37373") // loopback.cjs replaces the port
	log := must(os.Create(filepath.Join(s.dir, home, "log")))
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	s.start(cmd)
	awaitText(log.Name(), "1/1 servers started successfully")
	return awaitText(addressFile, "127.0.0.1:"), strconv.Itoa(cmd.Process.Pid)
}

// startHTTPServer starts the trivial server on HTTP, and returns its address.
func (l *lab) startHTTPServer() string {
	l.configs++
	addressFile := fmt.Sprintf("%s/address%d", l.dir, l.configs)
	l.start(l.command(nil, "server", "-http", addressFile))
	return awaitText(addressFile, "127.0.0.1:")
}

func (l *lab) dialStdio(cmd *exec.Cmd, work load) mcpConn {
	conn := stdioConn{newLink(must(cmd.StdinPipe()), must(cmd.StdoutPipe()), work)}
	l.start(cmd)
	return conn
}
