package translate

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
)

// Arguments returns a model's input as the server expects it. Renamed keys are
// restored, and so is a key that is off only in case or separators. A value that
// came as a string is decoded where the schema cannot take a string.
//
// It fails only if input is not an object: other checks are the server's.
func (t *Tool) Arguments(input json.RawMessage) (json.RawMessage, error) {
	if t.isPlain(input) {
		return input, nil
	}
	c := coercer{tool: t}
	return c.arguments(input)
}

// isPlain spares most calls the walk. It reports whether input has only the schema's own keys,
// each with a string, number, boolean or null that fits.
func (t *Tool) isPlain(input json.RawMessage) bool {
	if rawjson.Kind(input) != '{' || len(t.originalKeys) > 0 {
		return false
	}
	root := t.outline()
	for key, value := range rawjson.Members(input) {
		property, kind := root.properties[key], rawjson.Kind(value)
		if property == nil || kind == '{' || kind == '[' || !hasKind(property.kinds, kind) {
			return false
		}
	}
	return true
}

// A coercer walks one call's arguments beside the schema.
type coercer struct {
	tool *Tool
	// keepStrings leaves every string as it is.
	keepStrings bool
	// review, if set, is told of the keys that the schema does not name, and these are left as they are.
	review *review
	// path holds the keys of the objects and arrays around the current value.
	path []string
}

func (c *coercer) arguments(input json.RawMessage) (json.RawMessage, error) {
	if inner := decodeString(input); inner != nil {
		input = inner
	}
	if rawjson.Absent(input) {
		input = anything
	}
	if rawjson.Kind(input) != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return c.object(input, shape{c.tool.outline()}.branches('{')), nil
}

// value returns value itself wherever nothing in it has to change. It stands under key, or "" in an array.
func (c *coercer) value(key string, value json.RawMessage, expected shape) json.RawMessage {
	if len(expected) == 0 {
		return value
	}
	if rawjson.Kind(value) == '"' && !c.keepStrings && !expected.takes('"') {
		if inner := decodeString(value); expected.takes(rawjson.Kind(inner)) {
			value = inner
		}
	}
	kind := rawjson.Kind(value)
	if kind != '{' && kind != '[' {
		return value
	}
	c.path = append(c.path, key)
	if kind == '{' {
		value = c.object(value, expected.branches(kind))
	} else {
		value = c.array(value, expected.branches(kind))
	}
	c.path = c.path[:len(c.path)-1]
	return value
}

func (c *coercer) object(object json.RawMessage, schemas branches) json.RawMessage {
	members := rawjson.Parse(object)
	changed := false
	for i, given := range members {
		name, known := c.name(given.Key, members, schemas)
		coerced := rawjson.Member{Key: given.Key, Value: c.value(given.Key, given.Value, schemas.member(name))}
		if known {
			coerced.Key = c.tool.serverKey(name)
		}
		changed = changed || coerced.Key != given.Key || !bytes.Equal(coerced.Value, given.Value)
		members[i] = coerced
	}
	if !changed {
		return object
	}
	return members.JSON()
}

func (c *coercer) array(array json.RawMessage, schemas branches) json.RawMessage {
	items := rawjson.List(array)
	changed := false
	for i, given := range items {
		items[i] = c.value("", given, schemas.item(i))
		changed = changed || !bytes.Equal(items[i], given)
	}
	if !changed {
		return array
	}
	return rawjson.Array(items...)
}

// name returns the schema's name for one of an object's keys, or the key itself if it has none.
func (c *coercer) name(key string, object rawjson.Object, schemas branches) (name string, known bool) {
	if name := c.tool.modelKey(key); schemas.has(name) {
		return name, true
	}
	switch {
	case schemas.hasPatternFor(key):
	case c.review != nil:
		c.review.unknownKey(c.path, key, object, schemas)
	case !schemas.invitesOthers():
		return c.respell(key, object, schemas)
	}
	return key, false
}

// respell takes a model's dry_run for dryRun. Many servers drop a key that they do
// not know, and would then do for real what the model meant as a preview.
func (c *coercer) respell(key string, object rawjson.Object, schemas branches) (name string, known bool) {
	alike := slices.DeleteFunc(schemas.names(), func(name string) bool { return !spelling.Same(key, name) })
	if len(alike) != 1 || c.tool.isGiven(object, alike[0]) {
		return key, false
	}
	return alike[0], true
}

// isGiven reports whether object has the schema's key, by that name or by the server's.
func (t *Tool) isGiven(object rawjson.Object, name string) bool {
	return object.Get(name) != nil || object.Get(t.serverKey(name)) != nil
}

func (t *Tool) serverKey(name string) string {
	if original, renamed := t.originalKeys[name]; renamed {
		return original
	}
	return name
}

func (t *Tool) modelKey(key string) string {
	if standIn, renamed := t.standIns[key]; renamed {
		return standIn
	}
	return key
}
