package hooks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A Matcher chooses tools. The zero value has them all.
type Matcher struct {
	// Names are set if it was written as a list of them.
	Names   []string
	pattern *regexp.Regexp
}

func isPlain(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// ParseMatcher reads plain names joined by | or a comma, or else an unanchored regular expression.
func ParseMatcher(text string) (m Matcher, err error) {
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("|, ", r) })
	switch {
	case len(names) == 0 || text == "*":
	case strings.TrimFunc(strings.Join(names, ""), isPlain) == "":
		m.Names = names
	default:
		m.pattern, err = regexp.Compile(text)
	}
	return m, err
}

// matches tries each spelling of the tool's name, with mcp__ and without.
func (m Matcher) matches(call tool.Invocation) bool {
	fits := func(name string) bool {
		if m.pattern != nil {
			return m.pattern.MatchString(name)
		}
		return m.Names == nil || slices.Contains(m.Names, name)
	}
	spellings := []string{call.Tool, call.Server + "__" + call.Name, claudeCodeName(call)}
	return slices.ContainsFunc(spellings, func(name string) bool { return fits(name) || fits("mcp__"+name) })
}

// Strangers returns the names that cannot be those of the servers' tools. A pattern counts if it begins with a server's name.
func (m Matcher) Strangers(servers []string) []string {
	names := m.Names
	if m.pattern != nil {
		if prefix, _ := m.pattern.LiteralPrefix(); strings.HasPrefix(prefix, "mcp__") && strings.Count(prefix, "__") > 1 {
			names = []string{prefix}
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(servers, func(server string) bool {
			start := claudeCodeName(tool.Invocation{Server: server})
			return strings.HasPrefix(name, start) || strings.HasPrefix(name, "mcp__"+start)
		})
	})
}

func claudeCodeName(call tool.Invocation) string {
	return strings.Map(func(r rune) rune {
		if isPlain(r) {
			return r
		}
		return '_'
	}, call.Server+"__"+call.Name)
}
