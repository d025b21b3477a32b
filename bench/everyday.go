package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// everyday measures real servers in a user's own config.
func (l *lab) everyday() {
	fmt.Println("\n| Work | mcpbridge | Beside | Ratio |\n| --- | --- | --- | --- |")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"five projects", l.fiveProjects},
		{"second-day tools", l.secondDayTools},
		{"second-day ask", l.secondDayAsk},
		{"npx start", l.npxStart},
		{"uvx start", l.uvxStart},
		{"screenshot", l.screenshot},
	} {
		if wanted(part.name) {
			l.scope(part.run)
		}
	}
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func (l *lab) fiveProjects() {
	h := l.publishedHome("mcpbridge")
	for _, day := range []string{"first", "second"} {
		printRow("Memory after five projects, "+day+" day", workInFiveProjects(h).String(), "", "")
	}
}

// workInFiveProjects returns the memory of everything that a day's work leaves running.
func workInFiveProjects(h *home) footprint {
	for i := range 5 {
		project := h.project("project" + strconv.Itoa(i))
		expectPublishedTools(h.ours(project, "tools", "--json"))
		expect(h.ours(project, "call", "files__read_text_file", "path=note.txt"), "pong from "+project)
		expect(h.ours(project, "call", "memory__read_graph"), "pong")
	}
	daemons := h.daemons()
	time.Sleep(15 * time.Second) // a server that was only listed stops after 10 s
	memory := footprintOf(processTree(daemons...))
	h.endDay()
	return memory
}

// secondDay times work that finds no daemon running, and the state of an earlier day.
func (l *lab) secondDay(work func(h *home, project string)) timing {
	h := l.publishedHome("mcpbridge")
	project := h.project("project")
	expectPublishedTools(h.ours(project, "tools", "--json"))
	h.endDay()
	return func() time.Duration {
		took := timed(func() { work(h, project) })()
		h.endDay()
		return took
	}
}

func (l *lab) secondDayTools() {
	list := func(h *home, project string) { expectPublishedTools(h.ours(project, "tools", "--json")) }
	times := medians(l.secondDay(list), l.mcporterList())
	printRow("`tools --json` with no daemon, second day", short(times[0]), "mcporter "+short(times[1]), ratio(times[1], times[0]))
}

func (l *lab) mcporterList() timing {
	h := l.publishedHome("mcporter")
	project := h.project("project")
	return timed(func() {
		listing := h.run(project, h.program, "--config", h.config, "list", "--json")
		for _, server := range published {
			tools := gjson.Get(listing, `servers.#(name=="`+server.name+`").tools.#.name`)
			expect(tools.Raw, `"`+server.tool+`"`)
		}
	})
}

func (l *lab) secondDayAsk() {
	// The model finishes only if the call's result has the note's text.
	l.model.play.Store(&play{turns: 2, tool: "files__read_text_file", inputs: []string{`{"path":"note.txt"}`}})
	ask := func(h *home, project string) { expect(h.ours(project, "ask", "go"), "finished") }
	printRow("`ask` with one call and no daemon, second day", short(medians(l.secondDay(ask))[0]), "", "")
}
