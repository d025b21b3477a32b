package translate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A flattener removes the combinators and the reference that the API refuses at
// the root. Their properties join the root's, and their rules become words.
//
// It reads each schema once, however many references lead to it, so that its
// time and output are in proportion to the input.
type flattener struct {
	resolver resolver
	seen     map[*byte]bool // by the address of a schema

	shared  propertySet // those that hold for all arguments
	offered propertySet // those of a branch of oneOf or anyOf
	words   strings.Builder
}

func isCombinator(m rawjson.Member) bool {
	return m.Key == "$ref" || m.Key == "allOf" || m.Key == "anyOf" || m.Key == "oneOf"
}

func (r *repair) flatten(root rawjson.Object) rawjson.Object {
	if !slices.ContainsFunc(root, isCombinator) {
		return root
	}
	r.note("merged the root's references and combinators into one object")
	document := root.JSON()
	f := flattener{resolver: resolver{root: document}, seen: make(map[*byte]bool)}
	parts := f.gather(document).parts
	var required []string
	for _, part := range parts {
		f.shared.add(part)
		required = append(required, rawjson.Texts(part.Get("required"))...)
	}
	for _, part := range parts {
		f.writeRootChoices(part)
	}
	required = append(required, alwaysRequired(document)...)

	flat := slices.DeleteFunc(root, isCombinator)
	if properties := mergeProperties(f.shared, f.offered); len(properties) > 0 {
		flat.Set("properties", properties.JSON())
	}
	if len(required) > 0 {
		flat.Set("required", stringArray(lists.Distinct(required)))
	}
	r.rules = append(r.rules, inherit(&flat, parts[0], parts[1:])...)
	if f.words.Len() > 0 {
		r.rules = append(r.rules, strings.TrimSpace(f.words.String()))
	}
	return flat
}

// A conjunction is a schema with all that it includes by $ref and allOf.
type conjunction struct {
	parts []rawjson.Object
	// repeated has the references whose targets were read before, and are left out.
	repeated []string
}

func (f *flattener) gather(schema json.RawMessage) conjunction {
	var c conjunction
	f.include(&c, schema)
	return c
}

// include adds schema to c, and reports whether it had been read before.
func (f *flattener) include(c *conjunction, schema json.RawMessage) (repeated bool) {
	if len(schema) == 0 {
		return false
	}
	if f.seen[&schema[0]] {
		return true
	}
	f.seen[&schema[0]] = true
	part := rawjson.Parse(schema)
	c.parts = append(c.parts, part)
	if ref := part.Text("$ref"); f.include(c, f.resolver.find(ref)) {
		c.repeated = append(c.repeated, ref)
	}
	for item := range rawjson.Items(part.Get("allOf")) {
		f.include(c, item)
	}
	return false
}

// inherit gives flat the other keywords of the parts that root includes, and returns as words
// those that it cannot take. Beside another part's properties, a keyword could change its meaning.
func inherit(flat *rawjson.Object, root rawjson.Object, included []rawjson.Object) (rules []string) {
	describing := 0
	for _, part := range included {
		if part.Get("properties") != nil || len(constraints(part)) > 0 {
			describing++
		}
	}
	alone := describing <= 1 && root.Get("properties") == nil
	var inherited rawjson.Object
	addRule := func(keywords rawjson.Object) {
		if rule := constraints(keywords); len(rule) > 0 {
			rules = append(rules, "The arguments must also satisfy: "+excerpt(rule.JSON(), 2000))
		}
	}
	for _, part := range included {
		for _, m := range part {
			if m.Key == "description" || alone && !isMerged(m) {
				inherited = append(inherited, m)
			}
		}
		if !alone {
			addRule(part)
		}
	}
	addRule(fillIn(flat, inherited))
	return lists.Distinct(rules)
}

// isMerged reports whether flattening accounts for a keyword by itself.
func isMerged(m rawjson.Member) bool {
	return isCombinator(m) || m.Key == "properties" || m.Key == "required"
}

// constraints returns the keywords of a schema that restrict something, and are not merged.
func constraints(schema rawjson.Object) rawjson.Object {
	harmless := []string{"type", "title", "description", "$schema", "$comment", "$defs", "definitions"}
	return slices.DeleteFunc(slices.Clone(schema), func(m rawjson.Member) bool {
		return isMerged(m) || slices.Contains(harmless, m.Key)
	})
}
