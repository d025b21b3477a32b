package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// restrict applies the restrictions that stand in the file, outside the entries.
func (f *File) restrict(e *Entry, d dialect) {
	f.applyServerLists(e)
	claudeSettings{path: f.Path, values: f.top}.restrict(e)
	f.applyZedRules(e)
	switch d {
	case opencode:
		f.applyOpencodeRules(e)
	case gemini:
		f.applyGeminiRules(e)
	}
}

// setting returns the value at a path such as "mcp.allowed".
func (f *File) setting(dotted string) []byte {
	keys := strings.Split(dotted, ".")
	return rawjson.Get(f.top.Get(keys[0]), keys[1:]...)
}

// applyServerLists applies Gemini CLI's lists of servers, under their present and former names.
func (f *File) applyServerLists(e *Entry) {
	for _, key := range []string{"mcp.allowed", "allowMCPServers"} {
		allowed := f.setting(key)
		if rawjson.Kind(allowed) == '[' && !slices.Contains(rawjson.Texts(allowed), e.Name) {
			e.disable(fmt.Sprintf("%q in %s", key, f.Path))
		}
	}
	for _, key := range []string{"mcp.excluded", "excludeMCPServers"} {
		if slices.Contains(rawjson.Texts(f.setting(key)), e.Name) {
			e.disable(fmt.Sprintf("%q in %s", key, f.Path))
		}
	}
}

func (f *File) applyGeminiRules(e *Entry) {
	for _, key := range []string{"tools.sandbox", "sandbox"} { // its servers run inside that too
		if e.Command != "" && !isOff(f.setting(key)) {
			e.fail(unenforced(key))
		}
	}
	for _, key := range []string{"tools.exclude", "excludeTools"} {
		for _, name := range rawjson.Texts(f.setting(key)) {
			if glob, applies := toolsOf(e.Name, strings.TrimPrefix(name, "mcp_"+e.Name+"_")); applies {
				e.ExcludeTools = append(e.ExcludeTools, glob)
			}
		}
	}
}

// toolsOf narrows a glob of the form "tool" or "server__tool" to one server's tools.
func toolsOf(server, glob string) (tools string, applies bool) {
	if tools, ours := strings.CutPrefix(glob, server+"__"); ours {
		return tools, true
	}
	owner, _, qualified := strings.Cut(glob, "__")
	// Another spelling of this server's name cannot be ruled out unless the name is plain.
	return glob, !qualified || strings.ContainsAny(owner, "*?[") || !plainName().MatchString(server)
}

var plainName = lazyRegexp(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)

func (f *File) applyOpencodeRules(e *Entry) {
	rules := slices.Concat(rawjson.Parse(f.top.Get("tools")), rawjson.Parse(f.top.Get("permission")))
	if forAll := f.top.Get("permission"); rawjson.Kind(forAll) == '"' {
		rules = append(rules, rawjson.Member{Key: "*", Value: forAll})
	}
	for _, rule := range rules {
		glob, applies := opencodeTools(e.Name, rule.Key)
		if !applies {
			continue
		}
		verdict := rule.Value
		if rawjson.Kind(verdict) == '{' {
			verdict = rawjson.Get(verdict, "*")
		}
		if rawjson.Kind(verdict) == 'f' || rawjson.Text(verdict) == "deny" {
			e.ExcludeTools = append(e.ExcludeTools, glob)
		} else if rawjson.Text(verdict) == "ask" {
			e.AskTools = append(e.AskTools, glob)
		}
	}
}

// opencodeTools narrows a glob over names of the form "server_tool" to one server's tools.
func opencodeTools(server, glob string) (tools string, applies bool) {
	if tools, ours := strings.CutPrefix(glob, server+"_"); ours {
		return tools, true
	}
	if all, _ := path.Match(glob, server+"_"); all {
		return "*", true
	}
	start, _, wild := strings.Cut(glob, "*")
	return glob, wild && strings.HasPrefix(server, start)
}

func (f *File) applyZedRules(e *Entry) {
	for name, rule := range rawjson.Members(f.setting("agent.tool_permissions.tools")) {
		tool, ours := strings.CutPrefix(name, "mcp:"+e.Name+":")
		verdict := rawjson.Text(rule, "default")
		if ours && verdict == "deny" {
			e.ExcludeTools = append(e.ExcludeTools, tool)
		} else if ours && verdict == "confirm" {
			e.AskTools = append(e.AskTools, tool)
		}
	}
	profile := rawjson.Get(f.setting("agent.profiles"), rawjson.Text(f.setting("agent.default_profile")))
	for tool, on := range rawjson.Members(rawjson.Get(profile, "context_servers", e.Name, "tools")) {
		if rawjson.Kind(on) == 'f' {
			e.ExcludeTools = append(e.ExcludeTools, tool)
		}
	}
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `[ ]`)

// askRules returns the entry's AskTools as permissions.
func (e Entry) askRules() (globs []string) {
	server := globEscaper.Replace(e.Name) + "__"
	for _, glob := range e.AskTools {
		globs = append(globs, server+glob)
		// Such a glob may spell part of the server's name too, as "*_delete" does.
		if tool, spansName := strings.CutPrefix(glob, "*_"); spansName {
			globs = append(globs, server+strings.TrimPrefix(tool, "_"))
		}
	}
	return globs
}
