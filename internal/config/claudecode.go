package config

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// claudeUserFile is where Claude Code keeps the user's servers, and those of each project.
const claudeUserFile = ".claude.json"

func (f *File) isClaudeCode() bool {
	return slices.Contains([]string{ProjectFile, claudeUserFile}, filepath.Base(f.Path))
}

// claudeSettings are one of the places in which Claude Code restricts servers that are defined in another.
type claudeSettings struct {
	path   string
	values rawjson.Object
	err    error // why they could not be read
	// local is true for servers that are not from a .mcp.json.
	local bool
}

func claudeSettingsPaths(dir string) []string {
	return []string{
		filepath.Join(dir, ".claude", "settings.json"),
		filepath.Join(dir, ".claude", "settings.local.json"),
	}
}

// readClaudeSettings reads those of the files that say something about MCP.
func readClaudeSettings(paths []string) (all []claudeSettings) {
	for _, path := range paths {
		file, err := Read(path)
		if file != nil && bytes.Contains(bytes.ToLower(file.text), []byte("mcp")) {
			all = append(all, claudeSettings{path: path, values: file.top, err: err})
		}
	}
	return all
}

func (s claudeSettings) restrict(e *Entry) {
	if s.err != nil {
		e.fail(fmt.Errorf("a file that may restrict it is wrong; correct %w", s.err))
		return
	}
	if key := s.listAgainst(e); key != "" {
		e.disable(fmt.Sprintf("%q in %s", key, s.path))
	}
	rules := s.values.Get("permissions")
	e.ExcludeTools = append(e.ExcludeTools, claudeTools(e.Name, rawjson.Get(rules, "deny"))...)
	e.AskTools = append(e.AskTools, claudeTools(e.Name, rawjson.Get(rules, "ask"))...)
}

// listAgainst returns the key of a list that keeps the server from running, or "".
func (s claudeSettings) listAgainst(e *Entry) string {
	for _, key := range []string{"disabledMcpServers", "disabledMcpjsonServers"} {
		applies := !s.local || key == "disabledMcpServers"
		if applies && slices.Contains(rawjson.Texts(s.values.Get(key)), e.Name) {
			return key
		}
	}
	if e.listedIn(s.values.Get("deniedMcpServers")) {
		return "deniedMcpServers"
	}
	if allowed := s.values.Get("allowedMcpServers"); rawjson.Kind(allowed) == '[' && !e.listedIn(allowed) {
		return "allowedMcpServers"
	}
	return ""
}

// listedIn reports whether a list has the server by its name, its command or a glob of its URL.
func (e *Entry) listedIn(list []byte) bool {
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

// claudeTools returns a server's tools among rules such as "mcp__server" and "mcp__server__tool".
func claudeTools(server string, rules []byte) (globs []string) {
	if rules == nil {
		return nil
	}
	server = notInClaudeName().ReplaceAllString(server, "_")
	for _, rule := range rawjson.Texts(rules) {
		rest, isMCP := strings.CutPrefix(rule, "mcp__")
		if !isMCP {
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

// nameClaudeFolders gives the variable that Claude Code sets for a plugin or a project its meaning.
func (f *File) nameClaudeFolders(e *Entry) {
	if !f.isClaudeCode() {
		return
	}
	for _, name := range []string{"CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"} {
		inHelper := strings.Contains(e.HeadersHelper, name)
		if !bytes.Contains(f.text, []byte(name)) || f.isPlugin() != (name == "CLAUDE_PLUGIN_ROOT") {
			continue
		}
		e.eachText(func(text *string, _ bool) {
			*text = strings.ReplaceAll(*text, "${"+name+"}", "${workspaceFolder}")
		})
		if inHelper {
			e.Env[name] = "${workspaceFolder}"
		}
	}
}

func (f *File) isPlugin() bool { return exists(filepath.Join(filepath.Dir(f.Path), ".claude-plugin")) }

// claudeProjects returns what ~/.claude.json holds for each directory, as files of their own.
func (f *File) claudeProjects() map[string]*File {
	projects := make(map[string]*File)
	for dir, value := range rawjson.Members(f.top.Get("projects")) {
		project := &File{Path: f.Path, text: value, top: rawjson.Parse(value)}
		project.addEntries([]string{"mcpServers"}, project.top.Get("mcpServers"))
		project.top.Take("disabledMcpjsonServers") // it is not about these servers
		projects[dir] = project
	}
	return projects
}

// nearestProject returns the one of the projects that dir is in, or "". The search ends at a repository's top.
func nearestProject(projects map[string]*File, dir string) string {
	known := slices.Sorted(maps.Keys(projects))
	for at := dir; ; at = filepath.Dir(at) {
		if at != dir && Unchosen(at) {
			return ""
		}
		if found := slices.IndexFunc(known, func(key string) bool { return resolved(key) == at }); found >= 0 {
			return known[found]
		}
		if at == filepath.Dir(at) || exists(filepath.Join(at, ".git")) {
			return ""
		}
	}
}

// claudeSettingsFor returns every place that restricts the servers of one of Claude Code's files in dir.
func claudeSettingsFor(f *File, dir string) []claudeSettings {
	all := readClaudeSettings(slices.Compact(slices.Concat(claudeSettingsPaths(home()), claudeSettingsPaths(dir))))
	user := f
	local := filepath.Base(f.Path) != ProjectFile
	if !local {
		var err error
		user, err = Read(filepath.Join(home(), claudeUserFile))
		if err != nil {
			return all
		}
	}
	project := rawjson.Get(user.top.Get("projects"), nearestProject(user.claudeProjects(), resolved(dir)))
	all = append(all, claudeSettings{path: user.Path, values: rawjson.Parse(project)})
	for i := range all {
		all[i].local = local
	}
	return all
}
