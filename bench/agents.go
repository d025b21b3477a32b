package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
)

const (
	firstRequestRows = "agents, first request"
	windowRows       = "agents, three windows"
)

// agents has a copy of the benchmark run real coding agents and SDKs, in a network namespace with only loopback.
func agents() {
	if wanted(firstRequestRows) || wanted(windowRows) || wanted(liteLLMRows) || packagesWanted() {
		fillNpxCache()
		check(agentkit.Offline(append([]string{"-agents-offline"}, os.Args[1:]...)...))
	}
}

func (l *lab) agentRows() {
	if !agentkit.IsOffline() {
		panic("the agents may run only with no network but loopback")
	}
	if wanted(firstRequestRows) || wanted(windowRows) {
		fmt.Println("\n| Work | After `connect` | Connected directly | Ratio |")
		fmt.Println("| --- | --- | --- | --- |")
	}
	if wanted(firstRequestRows) {
		codexWaits := []string{}
		for _, server := range published {
			prefix := "mcp_servers." + server.name
			codexWaits = append(codexWaits, "-c", prefix+".required=true", "-c", prefix+".startup_timeout_sec=120")
		}
		l.scope(func() { l.firstRequest("claude -p", agentkit.Claude, with(agentkit.Claude, nil, agentkit.ClaudeWaits)) })
		l.scope(func() { l.firstRequest("codex exec", agentkit.Codex, with(agentkit.Codex, codexWaits, nil)) })
	}
	if wanted(windowRows) {
		l.scope(l.threeWindows)
	}
	if wanted(liteLLMRows) {
		l.scope(l.raceLiteLLM)
	}
	if packagesWanted() {
		l.racePackages()
	}
}

// with returns an agent that gets more arguments and variables.
func with(agent agentkit.Agent, args, variables []string) agentkit.Agent {
	return agentkit.Agent{Name: agent.Name, Command: func(model string) ([]string, []string) {
		words, env := agent.Command(model)
		return slices.Concat(words, args), slices.Concat(env, variables)
	}}
}

func (l *lab) connectedHome(agent agentkit.Agent) *home {
	h := l.agentHome()
	h.ours(h.project("project"), "connect", agent.Name, "--yes")
	return h
}

// firstRequest counts the runs in which the model is at once offered all that the patient agent offers it.
func (l *lab) firstRequest(work string, agent, patient agentkit.Agent) {
	direct, connected := l.agentHome(), l.connectedHome(agent)
	all := direct.firstTools(patient)
	for _, server := range published {
		expect(strings.Join(all, " "), "mcp__"+server.name+"__")
	}
	count := func(h *home) int {
		return len(slices.DeleteFunc(h.firstTools(agent), func(name string) bool { return !slices.Contains(all, name) }))
	}
	var ours, theirs []int
	for range *rounds {
		connected.ours(connected.project("project"), "status") // so that there is a daemon to end
		connected.endDay()
		ours = append(ours, count(connected))
		theirs = append(theirs, count(direct))
	}
	fmt.Printf("| All %d tools in the first request of `%s` | %s | %s | |\n",
		len(all), work, completeRuns(ours, len(all)), completeRuns(theirs, len(all)))
}

func completeRuns(counts []int, all int) string {
	complete := slices.DeleteFunc(slices.Clone(counts), func(count int) bool { return count < all })
	text := fmt.Sprintf("%d of %d runs", len(complete), len(counts))
	if fewest := slices.Min(counts); fewest < all {
		text += fmt.Sprintf("; run %d had %d tools", slices.Index(counts, fewest)+1, fewest)
	}
	return text
}

// firstTools runs an agent, and returns the servers' tools in its model's first request.
func (h *home) firstTools(agent agentkit.Agent) []string {
	first := make(chan agentkit.Request, 1)
	model := agentkit.StartModel(func(request agentkit.Request) *agentkit.Call {
		select {
		case first <- request:
		default:
		}
		return nil
	})
	defer model.Close()
	words, env := agent.Command(model.URL)
	expect(h.lab.output(h.command(h.project("project"), env, words...)), "Done.")
	var names []string
	for _, tool := range (<-first).Tools {
		if strings.HasPrefix(tool.FullName(), "mcp__") {
			names = append(names, tool.FullName())
		}
	}
	return names
}

func (l *lab) threeWindows() {
	direct := l.agentHome().workInThreeWindows()
	connected := l.connectedHome(agentkit.Claude)
	for _, day := range []string{"first", "second"} {
		connected.inUse[connected.project("project")] = true
		ours := connected.workInThreeWindows()
		fmt.Printf("| Memory with three windows, %s day | %s | %s | %s |\n", day, ours, direct, ratio(direct.megabytes, ours.megabytes))
	}
}

// workInThreeWindows returns the memory of all that three Claude Codes need, but their own, once each has used two servers.
func (h *home) workInThreeWindows() footprint {
	project := h.project("project")
	calls := []*agentkit.Call{
		{Tool: agentkit.Tool{Name: "mcp__files__read_text_file"}, Arguments: json.RawMessage(`{"path":"note.txt"}`)},
		{Tool: agentkit.Tool{Name: "mcp__memory__read_graph"}, Arguments: json.RawMessage(`{}`)},
	}
	results := make(chan []string, 3)
	measured := make(chan struct{})
	model := agentkit.StartModel(func(request agentkit.Request) *agentkit.Call {
		if done := len(request.Results); done < len(calls) {
			return calls[done]
		}
		results <- request.Results
		<-measured // which keeps the window open
		return nil
	})
	defer model.Close()
	release := sync.OnceFunc(func() { close(measured) })
	defer release()

	claude := with(agentkit.Claude, []string{"--allowedTools", "mcp__files,mcp__memory"}, agentkit.ClaudeWaits)
	words, env := claude.Command(model.URL)
	var windows []string
	for range 3 {
		window := h.command(project, env, words...)
		h.lab.start(window)
		windows = append(windows, strconv.Itoa(window.Process.Pid))
		select {
		case got := <-results:
			expect(got[0], "pong from "+project)
			expect(got[1], "pong")
		case <-time.After(5 * time.Minute):
			panic("Claude Code has not made its two calls in five minutes")
		}
	}
	daemons := h.daemons()
	time.Sleep(3 * time.Second)
	running := processTree(slices.Concat(windows, daemons)...)
	memory := footprintOf(slices.DeleteFunc(slices.Clone(running), func(pid string) bool { return slices.Contains(windows, pid) }))
	release()
	awaitExit(windows)
	h.endDay()
	return memory
}
