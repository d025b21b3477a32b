package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Field is one argument as a person typed it: Text to be typed by the
// schema, or JSON to be taken as it is.
type Field struct {
	Key  string          `json:"key"`
	Text string          `json:"text,omitzero"`
	JSON json.RawMessage `json:"json,omitzero"`
}

// Input builds a tool's input from fields. A repeated key adds to a list.
func (t *Tool) Input(fields []Field) (json.RawMessage, error) {
	root := shape{t.outline()}.branches('{')
	var input rawjson.Object
	for _, field := range fields {
		if name := t.modelKey(field.Key); root.has(name) {
			field.Key = name
		}
		value, err := field.value(root.member(field.Key), input.Get(field.Key))
		if err != nil {
			return nil, err
		}
		input.Set(field.Key, value)
	}
	return input.JSON(), nil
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
