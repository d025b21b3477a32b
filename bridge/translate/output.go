package translate

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// OutputSchema rewrites a valid JSON Schema to one that structured output takes. A rule that the API
// does not have goes into a description. It returns nil for a shape that the API cannot give, such as
// a recursive one, a tuple, a map or a value of any type.
func OutputSchema(schema json.RawMessage) json.RawMessage {
	o := &outputRewriter{root: schema}
	if rewritten := o.rewrite(schema); !o.failed {
		return rewritten
	}
	return nil
}

// An outputRewriter writes every reference out, so that a schema's parts can be closed as one object.
type outputRewriter struct {
	root   json.RawMessage
	steps  int
	failed bool
}

var (
	outputFormats = strings.Fields("date-time time date duration email hostname uri ipv4 ipv6 uuid")
	// silentKeywords say nothing to a model once references are written out.
	silentKeywords = strings.Fields("$schema $id $anchor $comment $defs definitions discriminator unevaluatedProperties")
	openShapes     = strings.Fields("patternProperties prefixItems $dynamicRef $recursiveRef")
)

func (o *outputRewriter) rewrite(schema json.RawMessage) json.RawMessage {
	fields := o.flatten(schema)
	if o.failed {
		return nil
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if branches := fields.Take(key); branches != nil {
			return o.union(fields, branches)
		}
	}
	var kept, told rawjson.Object
	for _, m := range fields {
		switch {
		case slices.Contains(openShapes, m.Key):
			o.failed = true
		case m.Key == "properties":
			kept.Set(m.Key, o.properties(m.Value))
		case m.Key == "items":
			kept.Set(m.Key, o.rewrite(m.Value))
		case outputTakes(m.Key, m.Value):
			kept.Set(m.Key, m.Value)
		case !slices.Contains(silentKeywords, m.Key):
			told.Set(m.Key, m.Value)
		}
	}
	o.closeShape(&kept)
	if len(told) > 0 {
		describe(&kept, "It must also meet: "+string(told.JSON()))
	}
	return kept.JSON()
}

// flatten merges a schema with what it refers to, and with its allOf.
func (o *outputRewriter) flatten(schema json.RawMessage) rawjson.Object {
	const mostSteps = 2000 // which is also where a recursion ends
	o.steps++
	if o.failed || o.steps > mostSteps || rawjson.Kind(schema) != '{' {
		o.failed = true
		return nil
	}
	fields := rawjson.Parse(schema)
	parts := rawjson.List(fields.Take("allOf"))
	if ref := fields.Take("$ref"); ref != nil {
		parts = append(parts, o.target(rawjson.Text(ref)))
	}
	for _, part := range parts {
		for _, m := range o.flatten(part) {
			fields.Set(m.Key, mergeKeyword(m.Key, fields.Get(m.Key), m.Value))
		}
	}
	return fields
}

// target returns what a reference within the schema points to, or nil.
func (o *outputRewriter) target(ref string) json.RawMessage {
	pointer, _ := url.PathUnescape(ref)
	keys := strings.Split(pointer, "/")
	if keys[0] != "#" {
		return nil
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	target := o.root
	for _, key := range keys[1:] {
		target = rawjson.Get(target, unescape.Replace(key))
	}
	return target
}

// mergeKeyword keeps the first of two values that it cannot join. The check of the answer still has both.
func mergeKeyword(key string, first, second json.RawMessage) json.RawMessage {
	switch {
	case first == nil:
		return second
	case key == "required":
		return stringArray(lists.Distinct(rawjson.Texts(first), rawjson.Texts(second)))
	case key != "properties":
		return first
	}
	merged := rawjson.Parse(first)
	for name, schema := range rawjson.Members(second) {
		if earlier := merged.Get(name); earlier != nil {
			schema = both(earlier, schema)
		}
		merged.Set(name, schema)
	}
	return merged.JSON()
}

func both(a, b json.RawMessage) json.RawMessage {
	return rawjson.With(nil, "allOf", rawjson.Array(a, b))
}

// union moves the keywords beside an anyOf into each branch, as the API allows only annotations there.
func (o *outputRewriter) union(shared rawjson.Object, branches json.RawMessage) json.RawMessage {
	var union rawjson.Object
	for _, key := range []string{"title", "description", "default"} {
		if value := shared.Take(key); value != nil {
			union.Set(key, value)
		}
	}
	var rewritten []json.RawMessage
	for branch := range rawjson.Items(branches) {
		rewritten = append(rewritten, o.rewrite(both(branch, shared.JSON())))
	}
	union.Set("anyOf", rawjson.Array(rewritten...))
	return union.JSON()
}

func (o *outputRewriter) properties(properties json.RawMessage) json.RawMessage {
	rewritten := rawjson.Parse(properties)
	for i, m := range rewritten {
		rewritten[i].Value = o.rewrite(m.Value)
	}
	return rewritten.JSON()
}

// closeShape forbids an object's other keys, and fails where the answer could then not be what was meant.
func (o *outputRewriter) closeShape(schema *rawjson.Object) {
	properties := schema.Get("properties")
	if schema.Get("type") == nil && properties != nil {
		schema.Set("type", rawjson.String("object"))
	}
	types := append(rawjson.Texts(schema.Get("type")), schema.Text("type"))
	if slices.Contains(types, "object") {
		others := rawjson.Kind(schema.Get("additionalProperties"))
		listed := maps.Collect(rawjson.Members(properties))
		isMap := others == '{' || others != 'f' && len(listed) == 0
		unlisted := func(name string) bool { return listed[name] == nil }
		o.failed = o.failed || isMap || slices.ContainsFunc(rawjson.Texts(schema.Get("required")), unlisted)
		schema.Set("additionalProperties", json.RawMessage("false"))
	}
	anyValue := schema.Get("type") == nil && schema.Get("enum") == nil && schema.Get("const") == nil
	anyItems := slices.Contains(types, "array") && schema.Get("items") == nil
	o.failed = o.failed || anyValue || anyItems
}

func outputTakes(key string, value json.RawMessage) bool {
	switch key {
	case "type", "title", "description", "default", "required", "additionalProperties":
		return true
	case "const":
		return !isComposite(value)
	case "enum":
		return !slices.ContainsFunc(rawjson.List(value), isComposite)
	case "format":
		return slices.Contains(outputFormats, rawjson.Text(value))
	case "minItems":
		return rawjson.Int(value) <= 1
	case "pattern": // like Go, the API has no lookaround and no backreference; it also has no word boundary
		pattern := rawjson.Text(value)
		_, err := regexp.Compile(pattern)
		return err == nil && !strings.Contains(strings.ToLower(pattern), `\b`)
	}
	return false
}

func isComposite(value json.RawMessage) bool {
	return rawjson.Kind(value) == '{' || rawjson.Kind(value) == '['
}
