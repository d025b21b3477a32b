package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// everyday compares this version with the released one, in a user's own config.
func (l *lab) everyday() {
	fmt.Printf("\n| Work | mcpbridge | Released (%s) | Peer | Ratio | Target |\n", *revision)
	fmt.Println("| --- | --- | --- | --- | --- | --- |")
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

// A comparison is one row of the table.
type comparison struct {
	work, ours, released, peer string
	ratio                      float64
	target                     string
	missed                     bool
}

func (c comparison) print() {
	if c.missed {
		c.target += ", missed"
	}
	cells := []string{c.work, c.ours, c.released, c.peer, fmt.Sprintf("**%.1fx**", c.ratio), c.target}
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
}

func (l *lab) fiveProjects() {
	ours := l.publishedHome("mcpbridge")
	released := l.publishedHome(l.released())
	for _, day := range []string{"first", "second"} {
		ourMemory := workInFiveProjects(ours)
		releasedMemory := workInFiveProjects(released)
		ratio := releasedMemory.megabytes / ourMemory.megabytes
		comparison{
			work:     "Memory after five projects, " + day + " day",
			ours:     ourMemory.String(),
			released: releasedMemory.String(),
			ratio:    ratio,
			target:   "5x less than released",
			missed:   ratio < 5,
		}.print()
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
func (l *lab) secondDay(program string, work func(h *home, project string)) timing {
	h := l.publishedHome(program)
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
	times := medians(l.secondDay("mcpbridge", list), l.secondDay(l.released(), list), l.mcporterList())
	ours, released, mcporter := times[0], times[1], times[2]
	ratio := float64(mcporter) / float64(ours)
	comparison{
		work:     "`tools --json` with no daemon, second day",
		ours:     short(ours),
		released: short(released),
		peer:     "mcporter " + short(mcporter),
		ratio:    ratio,
		target:   "20x mcporter",
		missed:   ratio < 20,
	}.print()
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
	times := medians(l.secondDay("mcpbridge", ask), l.secondDay(l.released(), ask))
	ours, released := times[0], times[1]
	ratio := float64(released) / float64(ours)
	comparison{
		work:     "`ask` with one call and no daemon, second day",
		ours:     short(ours),
		released: short(released),
		ratio:    ratio,
		target:   "4x released",
		missed:   ratio < 4,
	}.print()
}
