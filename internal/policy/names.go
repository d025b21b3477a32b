package policy

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// A Tool is what rules know of one. It must not change once it has been judged.
type Tool struct {
	Server, Name string
	// FullName is as the model knows it.
	FullName string
	// Listed is its entry in tools/list. It may be nil.
	Listed json.RawMessage
	// Include, if not nil, and Exclude are its server's globs of the tools that exist.
	Include, Exclude []string

	bound atomic.Pointer[boundTool]
	keys  atomic.Pointer[[]string]
}

// separators may stand between a server's name and a tool's.
var separators = []string{"__", ".", "/"}

// A toolPattern is a glob over the spellings of a tool's name.
type toolPattern struct {
	// globs has it as it is written, and without Claude Code's prefix.
	globs []string
}

func parseToolPattern(text string) (toolPattern, error) {
	return newToolPattern(text), glob.Check(text)
}

func newToolPattern(text string) toolPattern {
	if rest, found := strings.CutPrefix(text, "mcp__"); found {
		return toolPattern{globs: []string{text, rest}}
	}
	return toolPattern{globs: []string{text}}
}

// matchesFully leaves out the bare name, by which a server could put a tool under another server's allow rule.
func (p toolPattern) matchesFully(t *Tool) bool {
	for i, pattern := range p.globs {
		if i > 0 && !strings.Contains(pattern, "__") { // for a server named mcp
			continue
		}
		if glob.Match(pattern, t.FullName) {
			return true
		}
		start := glob.Prefix(pattern)
		if !strings.HasPrefix(start, t.Server) && !strings.HasPrefix(t.Server, start) {
			continue
		}
		if slices.ContainsFunc(separators, func(between string) bool { return glob.Match(pattern, t.Server+between+t.Name) }) {
			return true
		}
	}
	return false
}

func (p toolPattern) matches(t *Tool) bool {
	return p.matchesFully(t) || glob.Match(p.globs[0], t.Name)
}

// restricts also takes a server's name for all its tools, and the name that an MCP client sees.
func (p toolPattern) restricts(t *Tool) bool {
	if plain := strings.Map(underscore, t.Name); plain != t.Name && p.matches(&Tool{Server: t.Server, Name: plain}) {
		return true
	}
	return p.matches(t) || slices.Contains(p.globs, t.Server) || slices.Contains(p.globs, registry.Short(t.FullName))
}

// underscore spells a character of a tool's name as other clients' rules do.
func underscore(r rune) rune {
	if r == '-' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return r
	}
	return '_'
}

// isBareName reports whether the pattern is just the tool's own name.
func (p toolPattern) isBareName(t *Tool) bool { return p.globs[0] == t.Name }

// Matches reports whether a glob matches any spelling of the tool's name.
func (t *Tool) Matches(globs []string) bool {
	return slices.ContainsFunc(globs, func(text string) bool { return newToolPattern(text).matches(t) })
}

// covers reports whether the rule is about the tool, whatever its conditions say.
func (r *rule) covers(t *Tool) bool {
	if r.effect == Allow {
		return r.tools.matchesFully(t) || r.tools.isBareName(t)
	}
	return r.tools.restricts(t)
}

// hits reports whether the rule covers the tool, and that has each key that it names.
func (r *rule) hits(t *Tool) bool { return r.covers(t) && r.missingKey(t) == "" }

// missingKey returns a key of the rule's that is not in the tool's schema, or "".
func (r *rule) missingKey(t *Tool) string {
	for _, c := range r.conditions {
		isIt := func(key string) bool { return key == c.key || r.effect != Allow && fold(key) == c.folded }
		if c.key != anyKey && !slices.ContainsFunc(t.schemaKeys(), isIt) {
			return c.key
		}
	}
	return ""
}

// schemaKeys returns the keys that the tool takes, the nested ones with dots.
func (t *Tool) schemaKeys() []string {
	if known := t.keys.Load(); known != nil {
		return *known
	}
	const mostSchemas = 2000 // one may refer to itself
	type place struct {
		schema json.RawMessage
		prefix string
	}
	root := rawjson.Get(t.Listed, "inputSchema")
	queue := []place{{schema: root}}
	var keys []string
	for i := 0; i < min(len(queue), mostSchemas); i++ {
		fields, prefix := rawjson.Parse(queue[i].schema), queue[i].prefix
		for key, schema := range rawjson.Members(fields.Get("properties")) {
			keys = append(keys, prefix+key)
			queue = append(queue, place{schema, prefix + key + "."})
		}
		others := []json.RawMessage{fields.Get("items")}
		for _, choice := range []string{"anyOf", "oneOf", "allOf"} {
			others = append(others, rawjson.List(fields.Get(choice))...)
		}
		if target, local := strings.CutPrefix(fields.Text("$ref"), "#/"); local {
			others = append(others, rawjson.Get(root, strings.Split(target, "/")...))
		}
		for _, schema := range others {
			if schema != nil {
				queue = append(queue, place{schema, prefix})
			}
		}
	}
	t.keys.Store(&keys)
	return keys
}
