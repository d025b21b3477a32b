package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
)

// A language has a package in dist/, and three programs in packages/: bridged, direct and floor.
type language struct {
	name, extension string
	install         func(project string) error
	interpreter     string // run in the project
	binary          string // the package's mcpbridge, in the project
}

var languages = []language{
	{"Python", ".py", agentkit.InstallWheel, "bin/python", "bin/mcpbridge"},
	{"TypeScript", ".ts", agentkit.InstallTarball, "node", "node_modules/.bin/mcpbridge"},
}

func (lang language) newProcessRow() string { return "packages, " + lang.name + ", new process" }
func (lang language) callsRow() string      { return "packages, " + lang.name + ", calls" }

func packagesWanted() bool {
	return slices.ContainsFunc(languages, func(lang language) bool {
		return wanted(lang.newProcessRow()) || wanted(lang.callsRow())
	})
}

// racePackages gives the official SDK's tool runner its tools from our package, and from its own MCP helper.
func (l *lab) racePackages() {
	fmt.Println("\n| Work | mcpbridge | The SDK's MCP helper | Floor | Ratio |\n| --- | --- | --- | --- | --- |")
	for _, lang := range languages {
		if wanted(lang.newProcessRow()) {
			l.scope(func() { l.newApp(lang).raceNewProcess() })
		}
		if wanted(lang.callsRow()) {
			l.scope(func() { l.newApp(lang).raceCalls() })
		}
	}
}

// An app is a project that has installed one of the packages.
type app struct {
	language
	home    *home
	project string
	servers object
}

func (l *lab) newApp(lang language) *app {
	h := l.newHome("", object{})
	h.seedMemory()
	h.useNpxCache()
	project := h.project("project")
	check(os.CopyFS(project, os.DirFS("packages")))
	check(lang.install(project))
	h.program = project + "/" + lang.binary
	return &app{language: lang, home: h, project: project}
}

// use gives both sides the same servers, and starts the daemon.
func (a *app) use(servers object) {
	a.servers = servers
	check(os.WriteFile(a.home.config, must(json.Marshal(object{"mcpServers": servers, "imports": []string{}})), 0o600))
	a.home.ours(a.project, "tools")
}

// report runs one of the programs, and returns what it printed.
func (a *app) report(program string, args ...string) gjson.Result {
	env := []string{"SERVERS=" + string(must(json.Marshal(a.servers)))}
	words := append([]string{a.interpreter, program + a.extension}, args...)
	return gjson.Parse(a.home.lab.output(a.home.command(a.project, env, words...)))
}

func (a *app) raceNewProcess() {
	a.use(a.home.npxServers())
	var bridgedTools, directTools []string
	for _, server := range published {
		bridgedTools = append(bridgedTools, server.name+"__"+server.tool)
		directTools = append(directTools, server.tool)
	}
	times := medians(
		a.turn("bridged", "memory__read_graph", bridgedTools),
		a.turn("direct", "read_graph", directTools),
		a.turn("floor", "read_graph", nil),
	)
	fmt.Printf("| %s: a new process lists eight servers and makes one call | %s | %s | %s | %s |\n",
		a.name, short(times[0]), short(times[1]), short(times[2]), ratio(times[1], times[0]))
}

// turn times a process up to the model's answer, and so leaves out the peer's wait for its servers to end.
// The model checks the call's result.
func (a *app) turn(program, tool string, listed []string) timing {
	return func() time.Duration {
		a.home.lab.model.play.Store(&play{turns: 2, tool: tool, inputs: []string{"{}"}})
		began := time.Now()
		report := a.report(program, "turn")
		expect(report.Get("answer.content.0.text").Str, "finished")
		for _, name := range listed {
			expect(report.Get("tools").Raw, strconv.Quote(name))
		}
		return time.Unix(0, 0).Add(secondsIn(report.Get("answeredAt"))).Sub(began)
	}
}

func (a *app) raceCalls() {
	a.use(object{"memory": a.home.npxServers()["memory"]})
	times := medians(a.calls("bridged", "memory__read_graph"), a.calls("direct", "read_graph"))
	fmt.Printf("| %s: 1,000 calls in turn | %s | %s | | %s |\n",
		a.name, short(times[0]), short(times[1]), ratio(times[1], times[0]))
}

func (a *app) calls(program, tool string) timing {
	const count = 1000
	return func() time.Duration {
		report := a.report(program, "calls", strconv.Itoa(count), tool)
		results := report.Get("results").Array()
		if len(results) != count {
			panic(fmt.Sprintf("%s made %d calls, and not %d", program, len(results), count))
		}
		for _, result := range results {
			expect(result.Raw, "pong")
		}
		return secondsIn(report.Get("seconds"))
	}
}

func secondsIn(number gjson.Result) time.Duration {
	return time.Duration(number.Num * float64(time.Second))
}
