package translate

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// subschema repairs a value that stands where a schema belongs.
func (r *repair) subschema(value json.RawMessage) json.RawMessage {
	switch rawjson.Kind(value) {
	case '{':
		return r.object(rawjson.Parse(value)).JSON()
	case 't', 'f':
		return value
	}
	r.note("replaced a value that is not a schema")
	var schema rawjson.Object
	if text := rawjson.Text(value); text == "true" || text == "false" {
		return json.RawMessage(text)
	} else if name := typeName(text); name != "" {
		schema.Set("type", rawjson.String(name))
	} else if !rawjson.Absent(value) && string(value) != "[]" {
		describe(&schema, "Expected: "+excerpt(value, 500))
	}
	return schema.JSON()
}

// object repairs one schema object, keeping the order of its keywords.
func (r *repair) object(schema rawjson.Object) rawjson.Object {
	r.upgrade(&schema)
	var lost []string
	out := make(rawjson.Object, 0, len(schema))
	for _, m := range schema {
		value := r.keyword(m.Key, m.Value)
		if value != nil {
			out = append(out, rawjson.Member{Key: m.Key, Value: value})
			continue
		}
		if m.Key == "$schema" { // the label of an older draft is no fault
			continue
		}
		r.note("removed an unusable %q", m.Key)
		saysSomething := len(m.Value) > 2 && !rawjson.Absent(m.Value) && rawjson.Kind(m.Value) != 'f'
		if saysSomething && (m.Key == "$ref" || !strings.HasPrefix(m.Key, "$")) {
			lost = append(lost, "("+m.Key+": "+excerpt(m.Value, 500)+")")
		}
	}
	if len(lost) > 0 {
		describe(&out, strings.Join(lost, " "))
	}
	return out
}

// keyword returns a valid value for key, or nil if none can be made of value.
func (r *repair) keyword(key string, value json.RawMessage) json.RawMessage {
	switch key {
	case "items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else",
		"unevaluatedItems", "unevaluatedProperties", "contentSchema":
		if rawjson.Absent(value) {
			return nil
		}
		return r.subschema(value)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return r.schemaList(key, value)
	case "properties", "dependentSchemas", "patternProperties", "$defs", "definitions":
		return r.schemaMap(key, value)
	case "required":
		return r.names(value)
	case "dependentRequired":
		return r.dependentNames(value)
	case "$ref", "$dynamicRef":
		return r.reference(value)
	case "$id", "$anchor", "$dynamicAnchor":
		return r.identifier(key, value)
	case "$schema":
		return keepIf(rawjson.Text(value) == dialect, value)
	case "$vocabulary", "$recursiveAnchor", "$recursiveRef", "dependencies":
		return nil
	case "pattern":
		return keepIf(rawjson.Kind(value) == '"' && plausiblePattern(rawjson.Text(value)), value)
	case "title", "description", "format", "$comment", "contentEncoding", "contentMediaType":
		return keepIf(rawjson.Kind(value) == '"', value)
	case "enum":
		return keepIf(len(rawjson.List(value)) > 0, value)
	}
	fixed := plainKeyword(key, value)
	if fixed != nil && !bytes.Equal(fixed, value) {
		r.note("corrected the value of %q", key)
	}
	return fixed
}

func plainKeyword(key string, value json.RawMessage) json.RawMessage {
	switch key {
	case "type":
		return typeKeyword(value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return number(value, func(float64) bool { return true })
	case "multipleOf":
		return number(value, func(n float64) bool { return n > 0 })
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		return number(value, func(n float64) bool { return n >= 0 && n == math.Trunc(n) })
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		value = bytes.Trim(value, `"`)
		return keepIf(string(value) == "true" || string(value) == "false", value)
	case "examples":
		if rawjson.Kind(value) != '[' {
			return keepIf(!rawjson.Absent(value), rawjson.Array(value))
		}
	}
	return value
}

func keepIf(ok bool, value json.RawMessage) json.RawMessage {
	if !ok {
		return nil
	}
	return value
}

func number(value json.RawMessage, ok func(float64) bool) json.RawMessage {
	if inner := decodeString(value); inner != nil {
		value = inner
	}
	n, err := strconv.ParseFloat(string(value), 64)
	// An exponent of many digits would stall exact arithmetic.
	_, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e")
	return keepIf(err == nil && len(exponent) <= 4 && ok(n), value)
}

// plausiblePattern lets through what Go lacks but JavaScript has, such as lookahead.
func plausiblePattern(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	bad, ok := errors.AsType[*syntax.Error](err)
	return !ok || !slices.Contains([]syntax.ErrorCode{
		syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen,
		syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash,
	}, bad.Code)
}

func (r *repair) schemaList(key string, value json.RawMessage) json.RawMessage {
	items := rawjson.List(value)
	if rawjson.Kind(value) == '{' {
		r.note("made a list of %q", key)
		items = append(items, value)
	}
	for i, item := range items {
		items[i] = r.subschema(item)
	}
	return keepIf(len(items) > 0, rawjson.Array(items...))
}

func (r *repair) schemaMap(key string, value json.RawMessage) json.RawMessage {
	if rawjson.Kind(value) != '{' {
		return nil
	}
	members := rawjson.Parse(value)
	for i, m := range members {
		m.Value = r.subschema(m.Value)
		if key == "properties" || key == "dependentSchemas" {
			m.Key = r.rename(m.Key)
		}
		if key == "properties" && m.Key != members[i].Key && rawjson.Kind(m.Value) == '{' {
			schema := rawjson.Parse(m.Value)
			describe(&schema, "(Stands for "+string(rawjson.String(members[i].Key))+".)")
			m.Value = schema.JSON()
		}
		members[i] = m
	}
	return members.JSON()
}

// names repairs a list of property names.
func (r *repair) names(value json.RawMessage) json.RawMessage {
	if rawjson.Kind(value) != '[' {
		return nil
	}
	names := lists.Distinct(rawjson.Texts(value))
	if len(names) != len(rawjson.List(value)) {
		r.note("removed repeats and non-names from a list of required keys")
	}
	for i, name := range names {
		names[i] = r.rename(name)
	}
	return stringArray(names)
}

func (r *repair) dependentNames(value json.RawMessage) json.RawMessage {
	var out rawjson.Object
	for _, m := range rawjson.Parse(value) {
		names := r.names(m.Value)
		if names == nil {
			return nil
		}
		out = append(out, rawjson.Member{Key: r.rename(m.Key), Value: names})
	}
	return keepIf(rawjson.Kind(value) == '{', out.JSON())
}

func typeKeyword(value json.RawMessage) json.RawMessage {
	items := rawjson.List(value)
	if rawjson.Kind(value) == '"' {
		for name := range strings.SplitSeq(rawjson.Text(value), "|") {
			items = append(items, rawjson.String(name))
		}
	}
	var names []string
	for _, item := range items {
		name := typeName(rawjson.Text(item))
		if rawjson.Absent(item) {
			name = "null"
		}
		if name == "" {
			return nil
		}
		names = append(names, name)
	}
	names = lists.Distinct(names)
	if len(names) == 1 && rawjson.Kind(value) == '"' {
		return rawjson.String(names[0])
	}
	return keepIf(len(names) > 0, stringArray(names))
}

// typeName knows the names that host languages give to JSON's types.
func typeName(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if strings.HasSuffix(name, "[]") {
		return "array"
	}
	switch strings.TrimRight(name, "0123456789") {
	case "string", "str", "text", "char":
		return "string"
	case "integer", "int", "uint", "long", "short", "bigint":
		return "integer"
	case "number", "float", "double", "decimal", "numeric":
		return "number"
	case "boolean", "bool":
		return "boolean"
	case "array", "list", "tuple", "set":
		return "array"
	case "object", "dict", "map", "hash", "record":
		return "object"
	case "null", "none", "nil", "nonetype":
		return "null"
	}
	return ""
}
