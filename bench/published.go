package main

import "path/filepath"

// published are the real servers, at the versions in npm/package.json. None
// uses the network to start or to list its tools, and only files and memory are called.
var published = []struct {
	name, npmPackage string
	command          []string
	env              object
	tool             string // one that its listing must have
}{
	{"files", official + "filesystem", []string{"mcp-server-filesystem", "."}, nil, "read_text_file"},
	{"memory", official + "memory", []string{"mcp-server-memory"}, object{"MEMORY_FILE_PATH": "${HOME}/" + memoryFile}, "read_graph"},
	{"everything", official + "everything", []string{"mcp-server-everything"}, nil, "get-sum"},
	{"thinking", official + "sequential-thinking", []string{"mcp-server-sequential-thinking"}, nil, "sequentialthinking"},
	{"playwright", "@playwright/mcp", []string{"playwright-mcp"}, nil, "browser_navigate"},
	{"github", official + "github", []string{"mcp-server-github"}, object{"GITHUB_PERSONAL_ACCESS_TOKEN": "dummy"}, "create_issue"},
	{
		"brave", "@brave/brave-search-mcp-server", []string{"brave-search-mcp-server"},
		object{"BRAVE_API_KEY": "dummy"}, "brave_web_search",
	},
	{
		"slack", official + "slack", []string{"mcp-server-slack"},
		object{"SLACK_BOT_TOKEN": "dummy", "SLACK_TEAM_ID": "dummy"}, "slack_post_message",
	},
}

const official = "@modelcontextprotocol/server-"

const memoryFile = "memory.jsonl"

// publishedHome returns a home with the published servers, and one entity in server-memory's graph.
func (l *lab) publishedHome(program string) *home {
	servers := object{}
	for _, server := range published {
		e := entry(server.command...)
		e["lifecycle"] = "ephemeral" // or mcporter would leave a daemon running
		if server.env != nil {
			e["env"] = server.env
		}
		servers[server.name] = e
	}
	h := l.newHome(program, servers)
	h.seedMemory()
	return h
}

func (h *home) seedMemory() {
	entity := object{"type": "entity", "name": "pong", "entityType": "answer", "observations": []string{}}
	h.lab.write(filepath.Join(h.name, memoryFile), entity)
}

// expectPublishedTools checks mcpbridge's listing for a tool of each server.
func expectPublishedTools(listing string) {
	for _, server := range published {
		expect(listing, `"`+server.name+"__"+server.tool+`"`)
	}
}
