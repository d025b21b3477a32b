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

// Checked holds a person's arguments, ready for the server.
type Checked struct {
	Arguments json.RawMessage
	// Unknown has the first few keys that the schema allows but does not name, such as "edits.note".
	Unknown []string
}

// Check is [Tool.Arguments] for a person, who is told of a mistake instead of
// having it guessed at. It refuses a key that nearly spells one of the schema's or
// that the schema forbids, at any depth, and what [Tool.CheckRequired] refuses.
func (t *Tool) Check(input json.RawMessage) (Checked, error) {
	if t.isPlain(input) {
		return Checked{Arguments: input}, t.CheckRequired(input)
	}
	return t.check(input, coercer{tool: t})
}

// CheckFields is [Tool.Input] and [Tool.Check] in one. A field's JSON keeps its strings as they are.
func (t *Tool) CheckFields(fields []Field) (Checked, error) {
	input, err := t.Input(fields)
	if err != nil {
		return Checked{}, err
	}
	return t.check(input, coercer{tool: t, keepStrings: true})
}

func (t *Tool) check(input json.RawMessage, c coercer) (Checked, error) {
	c.review = &review{tool: t}
	arguments, err := c.arguments(input)
	if err != nil {
		return Checked{}, err
	}
	if c.review.err != nil {
		return Checked{}, c.review.err
	}
	if err := t.CheckRequired(arguments); err != nil {
		return Checked{}, err
	}
	return Checked{Arguments: arguments, Unknown: c.review.unknown}, nil
}

// CheckRequired names the required arguments that are missing and have no default.
func (t *Tool) CheckRequired(arguments json.RawMessage) error {
	root := t.outline()
	var missing []string
	for _, name := range root.required {
		property := cmp.Or(root.properties[name], unconstrained)
		if !property.hasDefault && rawjson.Get(arguments, t.serverKey(name)) == nil {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("missing required argument: %s", strings.Join(missing, ", "))
	}
	return nil
}

// A review judges the keys of a person's arguments that the schema does not name.
type review struct {
	tool    *Tool
	err     error // the first mistake
	unknown []string
}

func (r *review) unknownKey(path []string, key string, object rawjson.Object, schemas branches) {
	const mostUnknown = 10
	if r.err != nil {
		return
	}
	names := schemas.names()
	place := dotted(path, key)
	switch meant := r.meant(key, object, names); {
	case meant != "":
		r.err = fmt.Errorf("%s has no argument %q; did you mean %s?", r.tool.Name, place, meant)
	case schemas.forbidsOthers():
		takes := cmp.Or(strings.Join(names, ", "), "none")
		r.err = fmt.Errorf("%s has no argument %q; it takes: %s", r.tool.Name, place, takes)
	case len(names) == 0 && len(path) > 0: // a map, whose keys are data
	case len(r.unknown) < mostUnknown && !slices.Contains(r.unknown, place):
		r.unknown = append(r.unknown, place)
	}
}

// meant returns the name that key is a typo of, or "". Beside "tag" itself, "tags" is another word, but "Tag" is not.
func (r *review) meant(key string, object rawjson.Object, names []string) string {
	var candidates []string
	for _, name := range names {
		spellings := []string{name, r.tool.serverKey(name)}
		if spelling.Nearest(key, spellings) == "" { // first, since isGiven reads the whole object
			continue
		}
		if spelling.Same(key, name) || !r.tool.isGiven(object, name) {
			candidates = append(candidates, spellings...)
		}
	}
	return spelling.Nearest(key, candidates)
}

// dotted names a nested key, leaving out the places in arrays.
func dotted(path []string, key string) string {
	keys := slices.DeleteFunc(slices.Clone(path), func(step string) bool { return step == "" })
	return strings.Join(append(keys, key), ".")
}
