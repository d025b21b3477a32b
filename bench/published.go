package main

import "path/filepath"

// published are the real servers, at the versions in npm/package.json. None
// uses the network to start or to list its tools, and only files and memory are called.
var published = []struct {
	name    string
	command []string
	env     object
	tool    string // one that its listing must have
}{
	{"files", []string{"mcp-server-filesystem", "."}, nil, "read_text_file"},
	{"memory", []string{"mcp-server-memory"}, object{"MEMORY_FILE_PATH": "${HOME}/" + memoryFile}, "read_graph"},
	{"everything", []string{"mcp-server-everything"}, nil, "get-sum"},
	{"thinking", []string{"mcp-server-sequential-thinking"}, nil, "sequentialthinking"},
	{"playwright", []string{"playwright-mcp"}, nil, "browser_navigate"},
	{"github", []string{"mcp-server-github"}, object{"GITHUB_PERSONAL_ACCESS_TOKEN": "dummy"}, "create_issue"},
	{"brave", []string{"brave-search-mcp-server"}, object{"BRAVE_API_KEY": "dummy"}, "brave_web_search"},
	{
		"slack", []string{"mcp-server-slack"},
		object{"SLACK_BOT_TOKEN": "dummy", "SLACK_TEAM_ID": "dummy"}, "slack_post_message",
	},
}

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
	entity := object{"type": "entity", "name": "pong", "entityType": "answer", "observations": []string{}}
	l.write(filepath.Join(h.name, memoryFile), entity)
	return h
}

// expectPublishedTools checks mcpbridge's listing for a tool of each server.
func expectPublishedTools(listing string) {
	for _, server := range published {
		expect(listing, `"`+server.name+"__"+server.tool+`"`)
	}
}
