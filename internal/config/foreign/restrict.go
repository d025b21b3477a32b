package foreign

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Server is as much of an entry as restrictions look at, and what they have made of it.
type Server struct {
	Name, Command, URL string
	Args               []string

	ExcludeTools, AskTools []string
	// DisabledBy names the setting that leaves it out, if one does.
	DisabledBy string
	// Fault is a restriction that cannot be kept, so the server must not start.
	Fault error
}

func (e *Server) disable(key, path string) { e.DisabledBy = fmt.Sprintf("%q in %s", key, path) }

func (e *Server) fail(err error) { e.Fault = cmp.Or(e.Fault, err) }

// Unenforced is the fault of a server that a key restricts in a way that only its own client can keep.
func Unenforced(key string) error {
	return fmt.Errorf("%q restricts it in a way that mcpbridge cannot enforce; "+
		"remove that key to run it unrestricted, or put a \"sandbox\" in its place", key)
}

// Restrict applies the restrictions that stand in the file, outside the entries.
func (f File) Restrict(e *Server) {
	f.applyServerLists(e)
	ClaudeSettings{Path: f.Path, Values: f.Top, judged: f.OurRules}.Restrict(e)
	f.applyZedRules(e)
	switch f.Dialect() {
	case Opencode:
		f.applyOpencodeRules(e)
	case Gemini:
		f.applyGeminiRules(e)
	}
}

// applyServerLists applies Gemini CLI's lists of servers, under their present and former names.
func (f File) applyServerLists(e *Server) {
	isIt := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), e.Name) }
	for _, key := range []string{"mcp.allowed", "allowMCPServers"} {
		if allowed := rawjson.Texts(f.Setting(key)); len(allowed) > 0 && !slices.ContainsFunc(allowed, isIt) {
			e.disable(key, f.Path)
		}
	}
	for _, key := range []string{"mcp.excluded", "excludeMCPServers"} {
		if slices.ContainsFunc(rawjson.Texts(f.Setting(key)), isIt) {
			e.disable(key, f.Path)
		}
	}
}

func (f File) applyGeminiRules(e *Server) {
	for _, key := range []string{"tools.sandbox", "sandbox"} { // its servers run inside that too
		isOurs := f.Ours && key == "sandbox"
		if e.Command != "" && !isOurs && !IsOff(f.Setting(key)) {
			e.fail(Unenforced(key))
		}
	}
	for _, key := range []string{"tools.exclude", "excludeTools"} {
		for _, name := range rawjson.Texts(f.Setting(key)) {
			for _, server := range spellings(e.Name) {
				name = strings.TrimPrefix(name, "mcp_"+server+"_")
			}
			if glob, applies := ToolsOf(e.Name, name); applies {
				e.ExcludeTools = append(e.ExcludeTools, glob)
			}
		}
	}
}

// ToolsOf narrows a glob of the form "tool" or "server__tool" to one server's tools.
func ToolsOf(server, glob string) (tools string, applies bool) {
	if tools, ours := strings.CutPrefix(glob, server+"__"); ours {
		return tools, true
	}
	owner, _, qualified := strings.Cut(glob, "__")
	// Another spelling of this server's name cannot be ruled out unless the name is plain.
	return glob, !qualified || strings.ContainsAny(owner, "*?[") || !plainName().MatchString(server)
}

var plainName = lazyRegexp(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)

// opencodeRules returns the rules of a file or of one of its agents.
func opencodeRules(of rawjson.Object) rawjson.Object {
	rules := slices.Concat(rawjson.Parse(of.Get("tools")), rawjson.Parse(of.Get("permission")))
	if forAll := of.Get("permission"); rawjson.Kind(forAll) == '"' {
		rules = append(rules, rawjson.Member{Key: "*", Value: forAll})
	}
	return rules
}

func (f File) applyOpencodeRules(e *Server) {
	for _, rule := range opencodeRules(f.Top) {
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
	start, _, wild := strings.Cut(glob, "*")
	for _, name := range spellings(server) {
		if tools, ours := strings.CutPrefix(glob, name+"_"); ours {
			return tools, true
		}
		if all, _ := path.Match(glob, name+"_"); all {
			return "*", true
		}
		applies = applies || wild && strings.HasPrefix(name, start)
	}
	return glob, applies
}

// spellings returns a server's name, and what clients make of that in the names of its tools.
func spellings(server string) []string {
	keepingDots := strings.ReplaceAll(server, " ", "_")
	return slices.Compact([]string{server, keepingDots, notInClaudeName().ReplaceAllString(server, "_")})
}

func (f File) applyZedRules(e *Server) {
	for name, rule := range rawjson.Members(f.Setting("agent.tool_permissions.tools")) {
		tool, ours := strings.CutPrefix(name, "mcp:"+e.Name+":")
		verdict := rawjson.Text(rule, "default")
		if ours && verdict == "deny" {
			e.ExcludeTools = append(e.ExcludeTools, tool)
		} else if ours && verdict == "confirm" {
			e.AskTools = append(e.AskTools, tool)
		}
	}
	profile := rawjson.Get(f.Setting("agent.profiles"), rawjson.Text(f.Setting("agent.default_profile")))
	for tool, on := range rawjson.Members(rawjson.Get(profile, "context_servers", e.Name, "tools")) {
		if rawjson.Kind(on) == 'f' {
			e.ExcludeTools = append(e.ExcludeTools, tool)
		}
	}
}
