package translate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A shape is what a schema expects at one place in the arguments: any one of these schemas.
type shape struct {
	*resolver
	schemas []json.RawMessage
}

func (t *Tool) shape() shape { return shape{&resolver{root: t.Schema}, []json.RawMessage{t.Schema}} }

// allKinds has a letter for each JSON type, as [rawjson.Kind] names them.
const allKinds = `{["0tfn`

// kinds returns the types that the place can take.
func (s shape) kinds() string {
	if len(s.schemas) == 0 {
		return allKinds
	}
	budget := 256 // references may loop or fan out
	return s.union(s.schemas, &budget)
}

func (s shape) takes(value json.RawMessage) bool {
	return strings.IndexByte(s.kinds(), rawjson.Kind(value)) >= 0
}

func (s shape) union(schemas []json.RawMessage, budget *int) (kinds string) {
	for _, schema := range schemas {
		kinds += s.kindsOf(rawjson.Parse(schema), budget)
	}
	return intersect(allKinds, kinds)
}

func (s shape) kindsOf(schema rawjson.Object, budget *int) string {
	kinds := allKinds
	if *budget--; *budget < 0 {
		return kinds
	}
	for _, m := range schema {
		var allowed strings.Builder
		switch m.Key {
		case "type":
			for _, name := range append(rawjson.Texts(m.Value), rawjson.Text(m.Value)) {
				allowed.WriteString(kindsByType[name])
			}
		case "const":
			allowed.WriteByte(rawjson.Kind(m.Value))
		case "enum":
			for item := range rawjson.Items(m.Value) {
				allowed.WriteByte(rawjson.Kind(item))
			}
		case "anyOf", "oneOf":
			allowed.WriteString(s.union(rawjson.List(m.Value), budget))
		case "$ref":
			allowed.WriteString(s.kindsOf(rawjson.Parse(s.find(rawjson.Text(m.Value))), budget))
		case "allOf":
			for part := range rawjson.Items(m.Value) {
				kinds = intersect(kinds, s.kindsOf(rawjson.Parse(part), budget))
			}
			continue
		default:
			continue
		}
		kinds = intersect(kinds, allowed.String())
	}
	if rawjson.Bool(schema.Get("nullable")) {
		kinds += "n"
	}
	return kinds
}

var kindsByType = map[string]string{"object": "{", "array": "[", "string": `"`, "number": "0", "integer": "0", "boolean": "tf", "null": "n"}

func intersect(a, b string) string {
	return strings.Map(func(kind rune) rune {
		if strings.ContainsRune(b, kind) {
			return kind
		}
		return -1
	}, a)
}

// branches returns the schemas with all that they refer to or combine.
func (s shape) branches() []rawjson.Object {
	const mostBranches = 256
	var all []rawjson.Object
	for queue := slices.Clone(s.schemas); len(queue) > 0 && len(all) < mostBranches; queue = queue[1:] {
		schema := rawjson.Parse(queue[0])
		all = append(all, schema)
		for _, m := range schema {
			switch m.Key {
			case "$ref":
				queue = append(queue, s.find(rawjson.Text(m.Value)))
			case "anyOf", "oneOf", "allOf":
				queue = append(queue, rawjson.List(m.Value)...)
			case "then", "else":
				queue = append(queue, m.Value)
			case "dependentSchemas":
				for _, dependent := range rawjson.Members(m.Value) {
					queue = append(queue, dependent)
				}
			}
		}
	}
	return all
}

// member returns the shape of an object's member, and whether a schema names it.
func (s shape) member(branches []rawjson.Object, key string) (shape, bool) {
	var named, others []json.RawMessage
	for _, schema := range branches {
		if property := s.child(schema.Get("properties"), key); property != nil {
			named = append(named, property)
		} else if slices.Contains(rawjson.Texts(schema.Get("required")), key) {
			others = append(others, nil)
		}
	}
	if named != nil {
		return shape{s.resolver, named}, true
	}
	required := others != nil
	for _, schema := range branches {
		for _, pattern := range rawjson.Members(schema.Get("patternProperties")) {
			others = append(others, pattern)
		}
		if rest := schema.Get("additionalProperties"); rawjson.Kind(rest) == '{' {
			others = append(others, rest)
		}
	}
	return shape{s.resolver, others}, required
}

// item returns the shape of an array's item.
func (s shape) item(branches []rawjson.Object, index int) shape {
	next := shape{resolver: s.resolver}
	for _, schema := range branches {
		if prefix := rawjson.List(schema.Get("prefixItems")); index < len(prefix) {
			next.schemas = append(next.schemas, prefix[index])
		} else if items := schema.Get("items"); items != nil {
			next.schemas = append(next.schemas, items)
		}
	}
	return next
}
