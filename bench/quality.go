package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"
)

// quality prints the figures for tokens and search. They need no clock, so tests work them out.
func (l *lab) quality() {
	if wanted("tokens") {
		l.scope(func() { printTestLog("./bridge", "-run", "TokenBill", "-listings", l.saveListings()) })
	}
	if wanted("search") {
		printTestLog("./registry", "-run", "Recall")
	}
}

// saveListings returns a folder with each published server's own answer to tools/list.
func (l *lab) saveListings() string {
	const requests = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
`
	h := l.publishedHome("mcpbridge")
	project, folder := h.project("project"), h.project("listings")
	expectPublishedTools(h.ours(project, "tools", "--json"))
	for _, server := range published {
		cmd := h.command(project, nil, h.program, "mcp", server.name)
		cmd.Stdin = strings.NewReader(requests)
		listing := gjson.Get(l.output(cmd), "..#(id==2).result").Raw
		expect(listing, server.tool)
		check(os.WriteFile(folder+"/"+server.name+".json", []byte(listing), 0o600))
	}
	return folder
}

func printTestLog(args ...string) {
	fmt.Println()
	cmd := exec.CommandContext(context.Background(), "go", append([]string{"test", "-C", "..", "-count=1", "-v"}, args...)...)
	log, err := cmd.CombinedOutput()
	for line := range strings.Lines(string(log)) {
		if _, logged, found := strings.Cut(line, "_test.go:"); found {
			fmt.Print("-", strings.TrimLeft(logged, "0123456789:"))
		}
	}
	check(err)
}
