package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// A Field is one argument as a person typed it: Text to be typed by the
// schema, or JSON to be taken as it is.
type Field struct {
	Key  string          `json:"key"`
	Text string          `json:"text,omitzero"`
	JSON json.RawMessage `json:"json,omitzero"`
}

// Input builds a tool's input from fields. A repeated key adds to a list. A key
// such as a.b names a member of the object a, unless the schema has that very key.
func (t *Tool) Input(fields []Field) (json.RawMessage, error) {
	root := shape{t.outline()}.branches('{')
	var input rawjson.Object
	for _, field := range fields {
		if err := t.place(field, field.Key, &input, root); err != nil {
			return nil, err
		}
	}
	return input.JSON(), nil
}

// place puts a field into an object. key is what is left of the field's key there.
func (t *Tool) place(field Field, key string, object *rawjson.Object, schemas branches) error {
	name, rest := t.splitKey(key, schemas, key != field.Key)
	if standIn := t.modelKey(name); schemas.has(standIn) {
		name = standIn
	}
	earlier := object.Get(name)
	if rest == "" {
		value, err := field.value(schemas.member(name), earlier)
		if err != nil {
			return err
		}
		object.Set(name, value)
		return nil
	}
	if earlier != nil && rawjson.Kind(earlier) != '{' {
		return fmt.Errorf("%s is given already, and is not an object", strings.TrimSuffix(field.Key, "."+rest))
	}
	inner := rawjson.Parse(earlier)
	if err := t.place(field, rest, &inner, schemas.member(name).branches('{')); err != nil {
		return err
	}
	object.Set(name, inner.JSON())
	return nil
}

// splitKey returns the member that key begins with, and the key within that member, which may be "".
func (t *Tool) splitKey(key string, schemas branches, nested bool) (name, rest string) {
	const mostDots = 32
	first, rest, _ := strings.Cut(key, ".")
	if first == "" || rest == "" || strings.HasSuffix(key, ".") || strings.Count(key, ".") > mostDots ||
		schemas.has(t.modelKey(key)) {
		return key, ""
	}
	for at := strings.LastIndexByte(key, '.'); at > 0; at = strings.LastIndexByte(key[:at], '.') {
		if name := t.modelKey(key[:at]); schemas.has(name) && schemas.member(name).takes('{') {
			return key[:at], key[at+1:]
		}
	}
	switch meant := spelling.Nearest(first, schemas.names()); {
	case schemas.hasPatternFor(key):
	case meant != "" && schemas.member(meant).takes('{'): // for Check to say what was meant
		return first, rest
	case nested && schemas.member(first).takes('{'):
		return first, rest
	}
	return key, ""
}

// value returns the field's value, joined to what earlier fields gave for its key.
func (f Field) value(expected shape, earlier json.RawMessage) (json.RawMessage, error) {
	items := rawjson.List(earlier)
	value := f.JSON
	if value == nil {
		value = expected.parse(f.Text, len(items))
	}
	switch {
	case value == nil:
		kinds := describeKinds(expected.kinds())
		return nil, fmt.Errorf("%s must be %s, not %q", f.Key, kinds, excerpt([]byte(f.Text), 60))
	case earlier == nil:
		return value, nil
	case rawjson.Kind(earlier) != '[' || rawjson.Kind(value) != '[':
		return nil, fmt.Errorf("%s is given twice, and is not a list", f.Key)
	}
	return rawjson.Array(slices.Concat(items, rawjson.List(value))...), nil
}

// Parameters returns the names of the tool's arguments.
func (t *Tool) Parameters() []string { return slices.Clone(t.outline().names) }

// parse types text as the item at index of a list, if the shape takes it in no other way.
func (s shape) parse(text string, index int) json.RawMessage {
	if value := s.parseWhole(text); value != nil {
		return value
	}
	if !s.takes('[') || strings.HasPrefix(text, "[") {
		return nil
	}
	item := s.branches('[').item(index).parseWhole(text)
	if item == nil {
		return nil
	}
	return rawjson.Array(item)
}

// parseWhole types text, preferring a string wherever the schema asks for one.
func (s shape) parseWhole(text string) json.RawMessage {
	asksForText := s.takes('"') && s.kinds() != allKinds
	literal := []byte(text)
	kind := rawjson.Kind(literal)
	if !asksForText && kind != '"' && s.takes(kind) && rawjson.Check(literal) == nil {
		return rawjson.Clean(literal)
	}
	return keepIf(s.takes('"'), rawjson.String(text))
}

var kindNames = map[rune]string{
	'{': "a JSON object", '[': "a JSON list", '0': "a number", 't': "true", 'f': "false", 'n': "null",
}

func describeKinds(kinds string) string {
	var names []string
	for _, kind := range kinds {
		if name := kindNames[kind]; name != "" {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, " or "), "absent")
}
