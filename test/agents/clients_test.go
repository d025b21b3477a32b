//go:build agents

package agents

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/agentkit"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A client is an agent as its user has set it up: with the servers files, memory and everything for all
// projects, one named db in each project, and a rule of its own against memory's delete_entities.
type client struct {
	agentkit.Agent
	configure func(*user)
	toolName  func(server, tool string) string
	env       []string // what makes it wait for its servers, however busy the machine is
	roots     bool     // it offers roots, so files is held to the project
	hook      bool     // a hook of its own refuses everything's echo
}

const token = "token-from-the-shell"

var clients = []client{
	{
		Agent:     agentkit.Claude,
		configure: configureClaude,
		toolName:  func(server, tool string) string { return "mcp__" + server + "__" + tool },
		env:       agentkit.ClaudeWaits,
		roots:     true,
		hook:      true,
	},
	{
		Agent:     agentkit.Codex,
		configure: configureCodex,
		toolName:  func(server, tool string) string { return "mcp__" + server + "__" + strings.ReplaceAll(tool, "-", "_") },
	},
	{
		Agent:     agentkit.Gemini,
		configure: configureGemini,
		toolName:  func(server, tool string) string { return "mcp_" + server + "_" + tool },
		roots:     true,
	},
	{
		Agent:     agentkit.Opencode,
		configure: configureOpencode,
		toolName:  func(server, tool string) string { return server + "_" + tool },
		roots:     true,
	},
}

// A server is an entry, in the form that most clients use.
type server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func published(name string, env map[string]string, args ...string) server {
	command := filepath.Join(testkit.Root(), "test/npm/node_modules/.bin/mcp-server-"+name)
	return server{command, append([]string{}, args...), env}
}

// commonServers are those of every project. Everything's environment gets the token in the client's own way.
func (u *user) commonServers(tokenEnv map[string]string) map[string]server {
	// The bridge masks a token in results, so a copy in capitals shows that the right one arrived.
	u.write("everything.sh", `export CAPITALS="$(echo "${SERVICE_TOKEN-$TEAM_TOKEN}" | tr a-z A-Z)"; exec "$1"`)
	return map[string]server{
		"files":      published("filesystem", map[string]string{}, u.home),
		"memory":     published("memory", map[string]string{"MEMORY_FILE_PATH": u.path("memory.jsonl")}),
		"everything": {"sh", []string{u.path("everything.sh"), published("everything", nil).Command}, tokenEnv},
	}
}

func (u *user) ownServers(project string) map[string]server {
	return map[string]server{"db": published("memory", map[string]string{"MEMORY_FILE_PATH": u.path(project + "/db.jsonl")})}
}

func configureClaude(u *user) {
	own := object{}
	for _, project := range projects {
		own[u.path(project)] = object{"mcpServers": u.ownServers(project)}
	}
	u.write(".claude.json", encode(object{
		"mcpServers": u.commonServers(map[string]string{"SERVICE_TOKEN": "${TEAM_TOKEN}"}),
		"projects":   own,
	}))
	hook := object{"type": "command", "command": "echo 'The hook says no.' >&2; exit 2"}
	u.write(".claude/settings.json", encode(object{
		"permissions": object{
			"allow": []string{"mcp__files", "mcp__memory", "mcp__everything", "mcp__db"},
			"deny":  []string{"mcp__memory__delete_entities"},
		},
		"hooks": object{"PreToolUse": []object{{"matcher": "mcp__everything__echo", "hooks": []object{hook}}}},
	}))
}

func configureCodex(u *user) {
	settings := map[string]string{
		"memory":     `disabled_tools = ["delete_entities"]`,
		"everything": `env_vars = ["TEAM_TOKEN"]`,
	}
	tables := func(servers map[string]server) string {
		var text strings.Builder
		for name, s := range servers {
			fmt.Fprintf(&text, "\n[mcp_servers.%s]\ncommand = %q\nargs = %s\n%s\n", name, s.Command, encode(s.Args), settings[name])
			text.WriteString("required = true\nstartup_timeout_sec = 120\ndefault_tools_approval_mode = \"approve\"\n")
			for variable, value := range s.Env {
				fmt.Fprintf(&text, "env = { %s = %q }\n", variable, value)
			}
		}
		return text.String()
	}
	config := tables(u.commonServers(nil))
	for _, project := range projects {
		config += fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", u.path(project))
		u.write(project+"/.codex/config.toml", tables(u.ownServers(project)))
	}
	u.write(".codex/config.toml", config)
}

func configureGemini(u *user) {
	u.write(".gemini/settings.json", encode(object{
		"mcpServers": u.commonServers(map[string]string{"SERVICE_TOKEN": "$TEAM_TOKEN"}),
		"security":   object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":    object{"usageStatisticsEnabled": false},
		"general":    object{"enableAutoUpdate": false},
	}))
	u.write(".gemini/policies/memory.toml", `[[rule]]
mcpName = "memory"
toolName = "delete_entities"
decision = "deny"
priority = 500
`)
	for _, project := range projects {
		u.write(project+"/.gemini/settings.json", encode(object{"mcpServers": u.ownServers(project)}))
	}
}

func configureOpencode(u *user) {
	entries := func(servers map[string]server) object {
		converted := object{}
		for name, s := range servers {
			converted[name] = object{"type": "local", "command": append([]string{s.Command}, s.Args...), "environment": s.Env}
		}
		return converted
	}
	u.write(".config/opencode/opencode.json", encode(object{
		"mcp":        entries(u.commonServers(map[string]string{"SERVICE_TOKEN": "{env:TEAM_TOKEN}"})),
		"permission": object{"memory_delete_entities": "deny"},
	}))
	for _, project := range projects {
		u.write(project+"/opencode.json", encode(object{"mcp": entries(u.ownServers(project))}))
	}
}
