package foreign

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// RestrictingFiles returns the files in which a client may restrict servers, for the user and in those projects.
func (c Client) RestrictingFiles(home string, projects []string) (paths []string) {
	var system, user, project []string
	folder := filepath.Dir(c.User[0])
	switch c.Name {
	case Claude:
		folder = filepath.Dir(ClaudeUserSettings(home)[0])
		system = []string{"etc/claude-code/managed-settings*.json", "etc/claude-code/managed-settings.d/*.json",
			"Library/Application Support/ClaudeCode/managed-settings.json"}
		user = []string{"settings.json", "settings.local.json", "plugins/cache/*/*/*/hooks/hooks.json"}
		project = ClaudeSettingsPaths("")
	case "codex":
		user = []string{"hooks.json", "*.config.toml"}
		project = []string{".codex/hooks.json"}
	case "cursor":
		user = []string{"cli-config.json", "hooks.json"}
		project = []string{".cursor/cli.json", ".cursor/hooks.json"}
	case "gemini":
		system = []string{"etc/gemini-cli/*.json", "etc/gemini-cli/policies/*.toml"}
		user = []string{"policies/*.toml", geminiSwitches, "extensions/*/hooks/hooks.json", "extensions/*/policies/*.toml"}
		project = []string{".gemini/policies/*.toml"}
	case "opencode":
		user = []string{"plugin*/*.[jt]s"}
		project = []string{".opencode/opencode.json*", ".opencode/plugin*/*.[jt]s"}
	case "vscode":
		user = []string{"settings.json"}
		project = []string{".vscode/settings.json", ".github/hooks/*.json"}
	case "windsurf":
		user = []string{"hooks.json"}
		project = []string{".windsurf/hooks.json"}
	}
	paths = slices.Concat(existing(c.User), matching("/", system), matching(folder, user))
	for _, dir := range projects {
		paths = slices.Concat(paths, ProjectConfigs([]Client{c}, dir), matching(dir, project))
	}
	return paths
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func matching(dir string, globs []string) (paths []string) {
	for _, pattern := range under(globEscaper.Replace(dir), globs...) {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		paths = append(paths, found...)
	}
	return paths
}

// geminiSwitches is the file that `gemini mcp disable` writes.
const geminiSwitches = "mcp-server-enablement.json"

var (
	// plainRule is the form of rule that [File.Restrict] carries over exactly.
	plainRule = lazyRegexp(`^(mcp__[\w-]+(__[\w*-]+)?|mcp_[\w-]+)(\(|$)`)
	mayBeMCP  = lazyRegexp(`(?i)^[^(]*(mcp|[*?\[])`)
	// A client's own tools have capitals. Another matcher may be an expression that finds part of a tool's name.
	ownToolsOnly = lazyRegexp(`^([A-Z][a-z]+)+([|, ]+([A-Z][a-z]+)+)*$`)
	beforeACall  = lazyRegexp(`(?i)^(PreToolUse|BeforeTool|PermissionRequest|beforeMCP.*|pre_mcp.*)$`)
)

// Unkept names what in the file may restrict a server, and is not applied exactly by [File.Restrict].
// It does not work out what that means: whatever is not plainly about something else counts.
func (f File) Unkept(server string) (found []string) {
	for _, key := range []string{"permissions.deny", "permissions.ask", "tools.exclude", "excludeTools"} {
		for _, rule := range rawjson.Texts(f.Setting(key)) {
			if mayBeMCP().MatchString(rule) && !plainRule().MatchString(rule) {
				found = append(found, fmt.Sprintf("the rule %q", rule))
			}
		}
	}
	for event, hooks := range rawjson.Members(f.Top.Get("hooks")) {
		for hook := range rawjson.Items(hooks) {
			matcher := rawjson.Text(hook, "matcher")
			if beforeACall().MatchString(event) && (mayBeMCP().MatchString(matcher) || !ownToolsOnly().MatchString(matcher)) {
				found = append(found, "a "+event+" hook")
			}
		}
	}
	for key, restricts := range f.otherRestrictions(server) {
		if restricts {
			found = append(found, fmt.Sprintf("%q", key))
		}
	}
	slices.Sort(found)
	return found
}

// otherRestrictions says of each key that is never carried over whether it may restrict the server.
func (f File) otherRestrictions(server string) map[string]bool {
	switchedOff := slices.ContainsFunc(f.Top, func(m rawjson.Member) bool {
		return strings.EqualFold(m.Key, server) && !rawjson.Bool(m.Value, "enabled")
	})
	confirmed := rawjson.Texts(f.Setting("tools.confirmationRequired"))
	access := f.Top.Text("chat.mcp.access")
	profile := rawjson.Text(f.Setting("agent.default_profile"))
	return map[string]bool{
		// Gemini CLI
		"enabled":                    switchedOff && filepath.Base(f.Path) == geminiSwitches,
		"rule":                       slices.ContainsFunc(rawjson.List(f.Top.Get("rule")), policyMayRestrict),
		"policyPaths":                !IsOff(f.Top.Get("policyPaths")) || !IsOff(f.Top.Get("adminPolicyPaths")),
		"tools.confirmationRequired": slices.ContainsFunc(confirmed, mayBeMCP().MatchString),
		// Codex
		"profiles":    strings.Contains(string(f.Top.Get("profiles")), `"mcp_servers"`),
		"mcp_servers": amends(rawjson.Get(f.Top.Get("mcp_servers"), server)),
		// opencode
		"mcp":        amends(rawjson.Get(f.Top.Get("mcp"), server)),
		"plugin":     !IsOff(f.Top.Get("plugin")),
		"permission": f.Dialect() == Opencode && f.opencodeIsIntricate(server),
		// VS Code
		"chat.mcp": access != "" && access != "all" || rawjson.Kind(f.Top.Get("chat.mcp.enabled")) == 'f',
		// Zed
		"agent.profiles":         !IsOff(f.Setting("agent.profiles")) || profile != "" && profile != "write",
		"agent.tool_permissions": f.zedIsIntricate(server),
	}
}

// amends reports whether an entry only changes one that is defined in another file.
func amends(entry []byte) bool {
	return rawjson.Kind(entry) == '{' && rawjson.Get(entry, "command") == nil && rawjson.Get(entry, "url") == nil
}

func policyMayRestrict(rule json.RawMessage) bool {
	names := rawjson.Get(rule, "toolName")
	ownTools := names != nil && rawjson.Get(rule, "mcpName") == nil && !strings.Contains(string(names), "__") &&
		!slices.ContainsFunc(append(rawjson.Texts(names), rawjson.Text(names)), mayBeMCP().MatchString)
	return rawjson.Text(rule, "decision") != "allow" && !ownTools
}

// opencodeIsIntricate reports whether the server's rules differ by agent, have exceptions, or have an odd glob.
func (f File) opencodeIsIntricate(server string) bool {
	var allows, forbids bool
	for _, rule := range opencodeRules(f.Top) {
		_, applies := opencodeTools(server, rule.Key)
		lifts := rawjson.Bool(rule.Value) || rawjson.Text(rule.Value) == "allow"
		odd := strings.ContainsAny(strings.TrimSuffix(rule.Key, "*"), "*?")
		if !lifts && odd || applies && rawjson.Kind(rule.Value) == '{' {
			return true
		}
		allows = allows || applies && lifts && forbids // the last rule that matches wins
		forbids = forbids || applies && !lifts
	}
	for _, agent := range rawjson.Members(f.Top.Get("agent")) {
		for _, rule := range opencodeRules(rawjson.Parse(agent)) {
			if _, applies := opencodeTools(server, rule.Key); applies {
				return true
			}
		}
	}
	return allows
}

func (f File) zedIsIntricate(server string) bool {
	for name, rule := range rawjson.Members(f.Setting("agent.tool_permissions.tools")) {
		byPattern := !IsOff(rawjson.Get(rule, "always_deny")) || !IsOff(rawjson.Get(rule, "always_confirm"))
		if byPattern && strings.HasPrefix(name, "mcp:"+server+":") {
			return true
		}
	}
	return rawjson.Text(f.Setting("agent.tool_permissions.default")) == "deny"
}
