package translate

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// upgrade rewrites the forms of older drafts and of OpenAPI as 2020-12 has them.
func (r *repair) upgrade(schema *rawjson.Object) {
	if inner := schema.Get("schema"); rawjson.Get(inner, "type") != nil && schema.Get("type") == nil {
		r.note(`moved keywords out of "schema"`)
		schema.Take("schema")
		fillIn(schema, rawjson.Parse(inner))
	}
	r.upgradeBound(schema, "exclusiveMinimum", "minimum")
	r.upgradeBound(schema, "exclusiveMaximum", "maximum")
	if rawjson.Kind(schema.Get("items")) == '[' {
		r.note(`rewrote a tuple's "items" as "prefixItems"`)
		schema.Set("prefixItems", schema.Take("items"))
		if rest := schema.Take("additionalItems"); rest != nil {
			schema.Set("items", rest)
		}
	}
	if target := schema.Get("$recursiveRef"); target != nil && schema.Get("$ref") == nil {
		schema.Set("$ref", target)
	}
	r.upgradeDependencies(schema)
	r.upgradeRequired(schema)
}

func (r *repair) upgradeBound(schema *rawjson.Object, exclusive, inclusive string) {
	if kind := rawjson.Kind(schema.Get(exclusive)); kind == 't' || kind == 'f' {
		r.note("rewrote a boolean %q", exclusive)
		schema.Take(exclusive)
		if kind == 't' && schema.Get(inclusive) != nil {
			schema.Set(exclusive, schema.Take(inclusive))
		}
	}
}

func (r *repair) upgradeDependencies(schema *rawjson.Object) {
	if rawjson.Kind(schema.Get("dependencies")) != '{' {
		return
	}
	r.note(`rewrote "dependencies"`)
	var names, schemas rawjson.Object
	for _, m := range rawjson.Parse(schema.Take("dependencies")) {
		switch rawjson.Kind(m.Value) {
		case '"':
			names = append(names, rawjson.Member{Key: m.Key, Value: rawjson.Array(m.Value)})
		case '[':
			names = append(names, m)
		default:
			schemas = append(schemas, m)
		}
	}
	for _, m := range []struct {
		key   string
		added rawjson.Object
	}{{"dependentRequired", names}, {"dependentSchemas", schemas}} {
		if len(m.added) > 0 {
			schema.Set(m.key, append(rawjson.Parse(schema.Get(m.key)), m.added...).JSON())
		}
	}
}

// upgradeRequired moves draft-03's "required": true from each property to the list.
func (r *repair) upgradeRequired(schema *rawjson.Object) {
	required := schema.Get("required")
	names := rawjson.List(required)
	changed := rawjson.Kind(required) == '"' && rawjson.Get(schema.Get("properties"), rawjson.Text(required)) != nil
	if changed {
		names = []json.RawMessage{required}
	}
	properties := rawjson.Parse(schema.Get("properties"))
	for i, m := range properties {
		if rawjson.Bool(m.Value, "required") {
			property := rawjson.Parse(m.Value)
			property.Take("required")
			properties[i].Value = property.JSON()
			names = append(names, rawjson.String(m.Key))
			changed = true
		}
	}
	if changed {
		r.note(`made a list of "required"`)
		schema.Set("properties", properties.JSON())
		schema.Set("required", rawjson.Array(names...))
	}
}
