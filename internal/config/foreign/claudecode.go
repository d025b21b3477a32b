package foreign

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ClaudeUserFile is where Claude Code keeps the user's servers, and those of each project.
const ClaudeUserFile = ".claude.json"

// IsClaudeCode reports whether Claude Code reads the file.
func (f File) IsClaudeCode() bool {
	return slices.Contains([]string{ProjectFile, ClaudeUserFile}, filepath.Base(f.Path))
}

// ClaudeSettings are one of the places in which Claude Code restricts servers that are defined in another.
type ClaudeSettings struct {
	Path   string
	Values rawjson.Object
	Err    error // why they could not be read
	// Local is true for servers that are not from a .mcp.json.
	Local bool
	// judged is true if the bridge applies the rules that have conditions as they are.
	judged bool
}

// ClaudeSettingsPaths returns the files of Claude Code's settings for a folder.
func ClaudeSettingsPaths(dir string) []string {
	return []string{
		filepath.Join(dir, ".claude", "settings.json"),
		filepath.Join(dir, ".claude", "settings.local.json"),
	}
}

// Restrict applies the settings to a server.
func (s ClaudeSettings) Restrict(e *Server) {
	if s.Err != nil {
		e.fail(fmt.Errorf("a file that may restrict it is wrong; correct %w", s.Err))
		return
	}
	if key := s.listAgainst(e); key != "" {
		e.disable(key, s.Path)
	}
	rules := s.Values.Get("permissions")
	e.ExcludeTools = append(e.ExcludeTools, s.tools(e.Name, rawjson.Get(rules, "deny"))...)
	e.AskTools = append(e.AskTools, s.tools(e.Name, rawjson.Get(rules, "ask"))...)
}

// listAgainst returns the key of a list that keeps the server from running, or "".
func (s ClaudeSettings) listAgainst(e *Server) string {
	for _, key := range []string{"disabledMcpServers", "disabledMcpjsonServers"} {
		applies := !s.Local || key == "disabledMcpServers"
		if applies && slices.Contains(rawjson.Texts(s.Values.Get(key)), e.Name) {
			return key
		}
	}
	if e.listedIn(s.Values.Get("deniedMcpServers")) {
		return "deniedMcpServers"
	}
	if allowed := s.Values.Get("allowedMcpServers"); rawjson.Kind(allowed) == '[' && !e.listedIn(allowed) {
		return "allowedMcpServers"
	}
	return ""
}

// listedIn reports whether a list has the server by its name, its command or a glob of its URL.
func (e *Server) listedIn(list []byte) bool {
	words := append([]string{e.Command}, e.Args...)
	for item := range rawjson.Items(list) {
		byURL := glob.Match(rawjson.Text(item, "serverUrl"), e.URL)
		byCommand := slices.Equal(rawjson.Texts(rawjson.Get(item, "serverCommand")), words)
		if rawjson.Text(item, "serverName") == e.Name || byCommand || byURL && e.URL != "" {
			return true
		}
	}
	return false
}

var notInClaudeName = lazyRegexp(`[^A-Za-z0-9_-]`)

// tools returns a server's tools among rules such as "mcp__server" and "mcp__server__tool".
func (s ClaudeSettings) tools(server string, rules []byte) (globs []string) {
	if rules == nil {
		return nil
	}
	server = notInClaudeName().ReplaceAllString(server, "_")
	for _, rule := range rawjson.Texts(rules) {
		rest, isMCP := strings.CutPrefix(rule, "mcp__")
		if !isMCP || s.judged && strings.Contains(rest, "(") {
			continue
		}
		rest, _, _ = strings.Cut(rest, "(") // a rule on some arguments is kept for all
		if tool, ours := strings.CutPrefix(rest, server+"__"); ours {
			globs = append(globs, tool)
			continue
		}
		owner, tool, hasTool := strings.Cut(rest, "__")
		if !hasTool {
			tool = "*"
		}
		if glob.Match(owner, server) {
			globs = append(globs, tool)
		}
	}
	return globs
}
