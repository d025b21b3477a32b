package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// A suspect is a restriction that misses a tool, and may have been meant for it.
type suspect struct {
	*rule
	// slip says how it misses.
	slip string
}

func (s suspect) why() string {
	return fmt.Sprintf("%s matches nothing, and %s; correct or remove it", s.named(), s.slip)
}

// slip says how a restriction misses a tool that it may have been meant for, or returns "".
func (p *Policy) slip(r *rule, t *Tool) string {
	if r.covers(t) {
		key := r.missingKey(t)
		if key == "" {
			return ""
		}
		if meant := spelling.Nearest(key, t.schemaKeys()); meant != "" {
			return "nearly spells the key " + meant
		}
		first, _, _ := strings.Cut(key, ".") // what is below it may be free-form
		namesIt := !strings.ContainsAny(r.tools.globs[0], wildcards) && r.tools.matches(t)
		hasIt := slices.ContainsFunc(t.schemaKeys(), func(own string) bool { return sameKey(own, first) })
		if namesIt && !hasIt && t.schemaKeys() != nil && r.forKinOf(t) == nil {
			return fmt.Sprintf("%s has no key %s", t.FullName, key)
		}
		return ""
	}
	if slices.ContainsFunc(r.tools.globs, func(pattern string) bool { return p.nearlyNames(pattern, t) }) {
		return "nearly spells " + t.FullName
	}
	return ""
}

// nearlyNames takes a slip in the server's name, in the tool's, or between them.
func (p *Policy) nearlyNames(pattern string, t *Tool) bool {
	isServer := func(word string) bool {
		return word == t.Server || !slices.Contains(p.servers, word) && near(word, t.Server)
	}
	namesServer := func(between string) bool {
		return strings.Contains(pattern, between) && !strings.Contains(t.Name, between)
	}
	if isServer(pattern) || !slices.ContainsFunc(separators, namesServer) && nearTool(pattern, t.Name) {
		return true
	}
	for i, r := range pattern {
		if !strings.ContainsRune("_./:- ", r) {
			continue
		}
		server, name := pattern[:i], strings.TrimLeft(pattern[i:], "_./:- ")
		if (isServer(server) || server == "*" && !strings.Contains(name, "*")) && nearTool(name, t.Name) {
			return true
		}
	}
	return false
}

func near(word, name string) bool { return spelling.Nearest(word, []string{name}) != "" }

// nearTool compares a pattern that ends in * with the beginnings of the name that end a word.
func nearTool(pattern, name string) bool {
	start, open := strings.CutSuffix(pattern, "*")
	if glob.Match(strings.ToLower(pattern), strings.ToLower(name)) || near(start, name) {
		return true
	}
	for i, r := range name {
		if open && (r == '_' || r == '-') && near(start, name[:i]) {
			return true
		}
	}
	return false
}
