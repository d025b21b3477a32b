package translate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

var (
	// These keywords hold a schema or a list of them, schemas by name, and a rule without a schema.
	schemaKeywords = strings.Fields(`items prefixItems additionalItems additionalProperties unevaluatedItems
		unevaluatedProperties contains propertyNames allOf anyOf oneOf not if then else`)
	namingKeywords = strings.Fields("properties patternProperties dependentSchemas dependencies")
	ruleKeywords   = strings.Fields(`type enum const $ref $dynamicRef $recursiveRef required dependentRequired pattern
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems
		minProperties maxProperties`)
	definingKeywords = strings.Fields("$defs definitions")
)

// CheckIsSchema refuses an example value or a wrapper, which a validator would take to allow anything.
// Its error reads on from "the schema".
func CheckIsSchema(schema json.RawMessage) error {
	fields := rawjson.Parse(schema)
	has := func(key string) bool { return fields.Get(key) != nil }
	constrains := slices.ContainsFunc(slices.Concat(schemaKeywords, namingKeywords, ruleKeywords), has)
	if len(fields) == 0 || constrains && fields.Text("type") != "json_schema" {
		return nil
	}
	for _, path := range []string{"schema", "json_schema.schema", "format.schema", "input_schema"} {
		if rawjson.Kind(rawjson.Get(schema, strings.Split(path, ".")...)) == '{' {
			return fmt.Errorf("is inside a wrapper; give only the value of %q", path)
		}
	}
	return errors.New(`constrains nothing, and looks like an example value; ` +
		`write a JSON Schema, such as {"type": "object", "properties": {"total": {"type": "number"}}}`)
}

// AdmitNulls rewrites OpenAPI's "nullable": true, at any depth, as JSON Schema has it.
func AdmitNulls(schema json.RawMessage) json.RawMessage {
	if rawjson.Kind(schema) == '[' {
		list := rawjson.List(schema)
		for i, item := range list {
			list[i] = AdmitNulls(item)
		}
		return rawjson.Array(list...)
	}
	if rawjson.Kind(schema) != '{' {
		return schema
	}
	fields := rawjson.Parse(schema)
	for i, m := range fields {
		if slices.Contains(schemaKeywords, m.Key) {
			fields[i].Value = AdmitNulls(m.Value)
		} else if slices.Contains(namingKeywords, m.Key) || slices.Contains(definingKeywords, m.Key) {
			fields[i].Value = rewriteMembers(m.Value, AdmitNulls)
		}
	}
	if !rawjson.Bool(fields.Take("nullable")) {
		return fields.JSON()
	}
	var union rawjson.Object
	for _, key := range append([]string{"$schema", "$id"}, definingKeywords...) { // references expect these here
		if value := fields.Take(key); value != nil {
			union.Set(key, value)
		}
	}
	union.Set("anyOf", rawjson.Array(fields.JSON(), json.RawMessage(`{"type":"null"}`)))
	return union.JSON()
}

// rewriteMembers returns an object with each of its values rewritten, and any other value as it is.
func rewriteMembers(object json.RawMessage, rewrite func(json.RawMessage) json.RawMessage) json.RawMessage {
	if rawjson.Kind(object) != '{' {
		return object
	}
	members := rawjson.Parse(object)
	for i, m := range members {
		members[i].Value = rewrite(m.Value)
	}
	return members.JSON()
}
