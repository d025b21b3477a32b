package translate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Arguments returns a model's input as the server expects it: renamed keys
// restored, and objects, arrays and nulls decoded where they came as strings
// that the schema cannot take. The error names what the model must change.
func (t *Tool) Arguments(input json.RawMessage) (json.RawMessage, error) {
	if inner := decodeString(input); inner != nil {
		input = inner
	}
	if rawjson.Absent(input) {
		input = anything
	}
	if rawjson.Kind(input) != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	if len(t.originalKeys) > 0 || mayHoldJSON(input) {
		input = t.mend(input, t.shape())
	}
	var missing []string
	for _, name := range t.required {
		if rawjson.Get(input, t.serverKey(name)) == nil {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("missing required argument: %s", strings.Join(missing, ", "))
	}
	return input, nil
}

func (t *Tool) serverKey(name string) string {
	if original, renamed := t.originalKeys[name]; renamed {
		return original
	}
	return name
}

// mayHoldJSON rules out most inputs without reading the schema.
func mayHoldJSON(value []byte) bool {
	for {
		_, rest, found := bytes.Cut(value, []byte{'"'})
		if !found || len(rest) == 0 {
			return false
		}
		if strings.IndexByte(`{[ \`, rest[0]) >= 0 || bytes.HasPrefix(rest, []byte(`null"`)) {
			return true
		}
		value = rest
	}
}

// mend returns value itself wherever nothing in it has to change.
func (t *Tool) mend(value json.RawMessage, expected shape) json.RawMessage {
	if len(expected.schemas) == 0 {
		return value
	}
	if rawjson.Kind(value) == '"' && mayHoldJSON(value[:min(len(value), 6)]) && !expected.takes(value) {
		if inner := decodeString(value); inner != nil && strings.IndexByte("{[n", rawjson.Kind(inner)) >= 0 && expected.takes(inner) {
			value = inner
		}
	}
	changed := false
	switch rawjson.Kind(value) {
	case '{':
		members, branches := rawjson.Parse(value), expected.branches()
		for i, m := range members {
			inner, named := expected.member(branches, m.Key)
			members[i].Value = t.mend(m.Value, inner)
			if named {
				members[i].Key = t.serverKey(m.Key)
			}
			changed = changed || members[i].Key != m.Key || !bytes.Equal(members[i].Value, m.Value)
		}
		if changed {
			return members.JSON()
		}
	case '[':
		items, branches := rawjson.List(value), expected.branches()
		for i, item := range items {
			items[i] = t.mend(item, expected.item(branches, i))
			changed = changed || !bytes.Equal(items[i], item)
		}
		if changed {
			return rawjson.Array(items...)
		}
	}
	return value
}

// A Field is one argument as a person typed it: Text to be typed by the
// schema, or JSON to be taken as it is.
type Field struct {
	Key  string          `json:"key"`
	Text string          `json:"text,omitzero"`
	JSON json.RawMessage `json:"json,omitzero"`
}

// Input builds a tool's input from fields. A repeated key adds to a list.
func (t *Tool) Input(fields []Field) (json.RawMessage, error) {
	root := t.shape()
	branches := root.branches()
	var input rawjson.Object
	for _, field := range fields {
		key := field.Key
		for standIn, original := range t.originalKeys {
			if original == key {
				key = standIn
			}
		}
		expected, named := root.member(branches, key)
		if !named && len(expected.schemas) == 0 && rawjson.Kind(branches[0].Get("additionalProperties")) == 'f' {
			return nil, fmt.Errorf("%s has no argument %q; it takes: %s", t.Name, key, cmp.Or(strings.Join(t.Parameters(), ", "), "none"))
		}
		value, earlier := field.JSON, input.Get(key)
		if value == nil {
			if value = expected.parse(field.Text, len(rawjson.List(earlier))); value == nil {
				return nil, fmt.Errorf("%s must be %s, not %q", key, describeKinds(expected.kinds()), excerpt([]byte(field.Text), 60))
			}
		}
		if earlier != nil {
			if rawjson.Kind(earlier) != '[' || rawjson.Kind(value) != '[' {
				return nil, fmt.Errorf("%s is given twice, and is not a list", key)
			}
			value = rawjson.Array(slices.Concat(rawjson.List(earlier), rawjson.List(value))...)
		}
		input.Set(key, value)
	}
	return input.JSON(), nil
}

// Parameters returns the names of the tool's arguments.
func (t *Tool) Parameters() []string {
	var names []string
	for name := range rawjson.Members(rawjson.Get(t.Schema, "properties")) {
		names = append(names, name)
	}
	return names
}

// parse types text, preferring a string wherever the schema asks for one. A
// bare value for a list becomes its item at index.
func (s shape) parse(text string, index int) json.RawMessage {
	kinds := s.kinds()
	takesText := strings.Contains(kinds, `"`)
	if literal := []byte(text); (!takesText || kinds == allKinds) && rawjson.Check(literal) == nil && rawjson.Kind(literal) != '"' && s.takes(literal) {
		return rawjson.Clean(literal)
	}
	if takesText {
		return rawjson.String(text)
	}
	if index >= 0 && strings.Contains(kinds, "[") && !strings.HasPrefix(text, "[") {
		if item := s.item(s.branches(), index).parse(text, -1); item != nil {
			return rawjson.Array(item)
		}
	}
	return nil
}

func describeKinds(kinds string) string {
	var names []string
	for _, kind := range kinds {
		if name := map[rune]string{'{': "a JSON object", '[': "a JSON list", '0': "a number", 't': "true", 'f': "false", 'n': "null"}[kind]; name != "" {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, " or "), "absent")
}
