package clients

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A member is a key with its value, or a TOML table's header, and where that stands in the text.
type member struct {
	// path leads to it from the top. Its last keys, from depth on, are written in it.
	path  []string
	depth int
	// start and end are offsets, as is lead, where a comment about it may be put.
	lead, start, end int
	// braced is true if commas divide it from its neighbours, and not line breaks.
	braced, header bool
}

func (m member) under(path []string) bool {
	return len(m.path) >= len(path) && slices.Equal(m.path[:len(path)], path)
}

// A syntax is JSON with comments, or TOML.
type syntax struct {
	// members lists those of a text, each before those inside it.
	members func(text string) ([]member, error)
	// tokens matches strings and comments.
	tokens string
	equals string
	// bareKey matches the keys that need no quotes, if there are any.
	bareKey string
}

var (
	jsonSyntax = syntax{members: jsonMembers, equals: ": ", tokens: `(?s)"(?:\\.|[^"\\])*"|//[^\r\n]*|/\*.*?\*/`}
	tomlSyntax = syntax{members: tomlMembers, equals: " = ", bareKey: `^[\w-]+$`,
		tokens: `(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\r\n]*`}
)

func jsonMembers(text string) (all []member, err error) {
	var visit func(value hujson.Value, outer []string)
	visit = func(value hujson.Value, outer []string) {
		object, is := value.Value.(*hujson.Object)
		if !is {
			return
		}
		for _, m := range object.Members {
			path := append(slices.Clone(outer), m.Name.Value.(hujson.Literal).String())
			at := m.Name.StartOffset
			all = append(all, member{path: path, depth: len(outer), lead: at, start: at, end: m.Value.EndOffset, braced: true})
			visit(m.Value, path)
		}
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	visit(root, nil)
	return all, err
}

func tomlMembers(text string) (all []member, err error) {
	var visit func(pair *unstable.Node, outer member, braced bool)
	visit = func(pair *unstable.Node, outer member, braced bool) {
		keys, start, _ := tomlKey(pair)
		m := member{path: slices.Concat(outer.path, keys), depth: len(outer.path), lead: start, start: start, braced: braced}
		m.end = int(pair.Raw.Offset + pair.Raw.Length)
		if braced {
			m.lead = outer.lead
		}
		all = append(all, m)
		for inner := pair.Value().Children(); pair.Value().Kind == unstable.InlineTable && inner.Next(); {
			visit(inner.Node(), m, true)
		}
	}
	var parser unstable.Parser
	var table member
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			visit(node, table, false)
			continue
		}
		keys, start, end := tomlKey(node)
		start = strings.LastIndexByte(text[:start], '[')
		table = member{path: keys, lead: start, start: start, end: end + strings.IndexByte(text[end:], ']') + 1, header: true}
		all = append(all, table)
	}
	return all, parser.Error()
}

func tomlKey(node *unstable.Node) (keys []string, start, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if keys == nil {
			start = int(part.Raw.Offset)
		}
		keys = append(keys, string(part.Data))
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return keys, start, end
}

// comments returns those in a piece of text, and the text with spaces in their place.
func (s syntax) comments(text string) (found []string, blanked string) {
	blanked = regexp.MustCompile(s.tokens).ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' || token[0] == '\'' {
			return token
		}
		found = append(found, token)
		return strings.Repeat(" ", len(token))
	})
	return found, blanked
}

// pair writes a member on one line.
func (s syntax) pair(keys []string, value json.RawMessage) string {
	var written []string
	for _, key := range keys {
		if s.bareKey == "" || !regexp.MustCompile(s.bareKey).MatchString(key) {
			key = string(rawjson.String(key))
		}
		written = append(written, key)
	}
	return strings.Join(written, ".") + s.equals + s.value(value)
}

func (s syntax) value(value json.RawMessage) string {
	var parts []string
	switch rawjson.Kind(value) {
	case '{':
		for key, inner := range rawjson.Members(value) {
			parts = append(parts, s.pair([]string{key}, inner))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case '[':
		for item := range rawjson.Items(value) {
			parts = append(parts, s.value(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case '"':
		return string(rawjson.String(rawjson.Text(value)))
	}
	return string(value)
}
