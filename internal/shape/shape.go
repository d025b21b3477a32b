// Package shape describes JSON in a few words, in the manner of TypeScript's types.
package shape

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Bounds on a description.
const (
	deepest    = 5
	mostFields = 24
	longest    = 600
)

// MostChoices is how many of an enum's values a description gives.
const MostChoices = 6

// OfValue describes a value without giving away its content, such as {items: {id: number}[]}.
func OfValue(value json.RawMessage) string { return safetext.Cut(ofValue(value, 0), longest) }

func ofValue(value json.RawMessage, depth int) string {
	switch rawjson.Kind(value) {
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case '0':
		return numberType(string(value))
	case '[':
		for item := range rawjson.Items(value) {
			return listOf(item, depth, ofValue)
		}
		return "[]"
	case '{':
		return objectOf(value, depth, func(key string, field json.RawMessage) string {
			return keyOf(key) + ": " + ofValue(field, depth+1)
		})
	}
	return "null"
}

func numberType(text string) string {
	if rawjson.BigInteger([]byte(text)) != "" {
		return "bigint"
	}
	return "number"
}

// OfSchema describes the values of a JSON Schema. It returns "" for one that says nothing of them.
func OfSchema(schema json.RawMessage) string {
	described := schemaReader{root: schema}.describe(schema, 0)
	if described == "any" || described == "{}" {
		return ""
	}
	return safetext.Cut(described, longest)
}

// OfPart describes the values of a part of the schema root.
func OfPart(root, part json.RawMessage) string {
	return safetext.Cut(schemaReader{root: root}.describe(part, 0), longest)
}

type schemaReader struct{ root json.RawMessage }

func (r schemaReader) describe(schema json.RawMessage, depth int) string {
	fields := rawjson.Parse(schema)
	choices := append(rawjson.List(fields.Get("anyOf")), rawjson.List(fields.Get("oneOf"))...)
	switch path, local := strings.CutPrefix(fields.Text("$ref"), "#/"); {
	case depth > deepest:
		return "…"
	case local:
		return r.describe(rawjson.Get(r.root, strings.Split(path, "/")...), depth+1)
	case fields.Get("const") != nil:
		return literal(fields.Get("const"))
	case fields.Get("enum") != nil:
		return unionOf(rawjson.List(fields.Get("enum")), literal)
	case fields.Get("properties") != nil:
		return r.describeObject(fields, depth)
	case choices != nil:
		return unionOf(choices, func(choice json.RawMessage) string { return r.describe(choice, depth+1) })
	case len(rawjson.List(fields.Get("allOf"))) == 1:
		return r.describe(rawjson.List(fields.Get("allOf"))[0], depth+1)
	case fields.Get("items") != nil:
		return listOf(fields.Get("items"), depth, r.describe)
	case rawjson.Kind(fields.Get("type")) == '[':
		return strings.Join(rawjson.Texts(fields.Get("type")), " | ")
	}
	return cmp.Or(fields.Text("type"), "any")
}

func (r schemaReader) describeObject(schema rawjson.Object, depth int) string {
	required := rawjson.Texts(schema.Get("required"))
	return objectOf(schema.Get("properties"), depth, func(key string, property json.RawMessage) string {
		separator := "?: "
		if slices.Contains(required, key) {
			separator = ": "
		}
		return keyOf(key) + separator + r.describe(property, depth+1)
	})
}

func literal(value json.RawMessage) string { return string(rawjson.Clean(value)) }

func listOf(item json.RawMessage, depth int, describe func(json.RawMessage, int) string) string {
	if depth >= deepest {
		return "[…]"
	}
	described := describe(item, depth+1)
	if strings.Contains(described, " | ") && !strings.HasSuffix(described, "}") {
		described = "(" + described + ")"
	}
	return described + "[]"
}

func objectOf(object json.RawMessage, depth int, describe func(string, json.RawMessage) string) string {
	var fields []string
	size := 0
	for key, value := range rawjson.Members(object) {
		if depth >= deepest || len(fields) == mostFields || size > longest {
			fields = append(fields, "…")
			break
		}
		fields = append(fields, describe(key, value))
		size += len(fields[len(fields)-1])
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func unionOf(choices []json.RawMessage, describe func(json.RawMessage) string) string {
	var described []string
	for _, choice := range choices[:min(len(choices), MostChoices)] {
		described = append(described, describe(choice))
	}
	if len(choices) > MostChoices {
		described = append(described, "…")
	}
	return strings.Join(described, " | ")
}

func keyOf(key string) string {
	odd := func(r rune) bool { return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if key == "" || strings.ContainsFunc(key, odd) {
		return strconv.Quote(safetext.Cut(key, 60))
	}
	return safetext.Cut(key, 60)
}
