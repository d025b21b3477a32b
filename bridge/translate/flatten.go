package translate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A flattener removes the combinators and the reference that the API refuses at
// the root. Their properties join the root's, and their rules become words.
type flattener struct {
	*repair
	resolver *resolver
	visiting map[string]bool
	budget   int // bytes of branches still to read, against references that fan out
}

func (r *repair) flatten(root rawjson.Object) rawjson.Object {
	if !slices.ContainsFunc(root, func(m rawjson.Member) bool {
		return slices.Contains([]string{"$ref", "allOf", "anyOf", "oneOf"}, m.Key)
	}) {
		return root
	}
	r.note("merged the root's references and combinators into one object")
	document := root.JSON()
	f := flattener{r, &resolver{root: document}, map[string]bool{"#": true}, 16*len(document) + 1<<16}
	flat, rules := f.merge(root)
	r.rules = append(r.rules, rules...)
	return flat
}

// merge returns schema without combinators, and the rules that this loses.
func (f *flattener) merge(schema rawjson.Object) (rawjson.Object, []string) {
	var rules []string
	parts := rawjson.List(schema.Take("allOf"))
	if ref := rawjson.Text(schema.Take("$ref")); ref != "" && !f.visiting[ref] {
		f.visiting[ref] = true
		defer delete(f.visiting, ref)
		parts = slices.Insert(parts, 0, f.resolver.find(ref))
	}
	alone := len(parts) == 1 && schema.Get("properties") == nil
	for _, part := range parts {
		flat, lost := f.branch(part)
		rules = append(rules, lost...)
		addProperties(&schema, "allOf", rawjson.Parse(schema.Get("properties")), rawjson.Parse(flat.Take("properties")))
		addRequired(&schema, rawjson.Texts(flat.Take("required")))
		if rest := constraints(flat); !alone && len(rest) > 0 {
			rules = append(rules, "The arguments must also satisfy: "+excerpt(rest.JSON(), 2000))
		}
		for _, m := range flat {
			if (alone || m.Key == "description") && schema.Get(m.Key) == nil {
				schema.Set(m.Key, m.Value)
			}
		}
	}
	for _, kind := range [][2]string{{"oneOf", "exactly one"}, {"anyOf", "at least one"}} {
		if branches := rawjson.List(schema.Take(kind[0])); len(branches) > 0 {
			rules = append(rules, "The arguments must match "+kind[1]+" of these:"+f.mergeChoices(&schema, branches))
		}
	}
	return schema, rules
}

func (f *flattener) branch(schema json.RawMessage) (rawjson.Object, []string) {
	if f.budget -= len(schema) + 1; f.budget < 0 {
		return nil, nil
	}
	return f.merge(rawjson.Parse(schema))
}

// mergeChoices offers every branch's properties, requires what all of them
// require, and returns a line for each.
func (f *flattener) mergeChoices(schema *rawjson.Object, branches []json.RawMessage) string {
	var lines strings.Builder
	var offered []rawjson.Object
	requiredBy := make(map[string]int)
	var required []string
	for _, branch := range branches {
		flat, lost := f.branch(branch)
		if name := flat.Text("type"); name != "" && name != "object" {
			continue // arguments are always an object
		}
		offered = append(offered, rawjson.Parse(flat.Take("properties")))
		required = rawjson.Texts(flat.Take("required"))
		for _, name := range required {
			requiredBy[name]++
		}
		lines.WriteString("\n- " + strings.Join(append(summary(flat, offered[len(offered)-1], required), lost...), "; "))
	}
	// The root's own definition of a property is the one that all branches share.
	own := rawjson.Parse(schema.Get("properties"))
	for i := range offered {
		offered[i] = slices.DeleteFunc(offered[i], func(m rawjson.Member) bool { return len(own.Get(m.Key)) > len("true") })
	}
	addProperties(schema, "anyOf", append([]rawjson.Object{own}, offered...)...)
	addRequired(schema, slices.DeleteFunc(required, func(name string) bool { return requiredBy[name] < len(offered) }))
	return lines.String()
}

func summary(rest, properties rawjson.Object, required []string) []string {
	var parts []string
	if about := rest.Text("description"); about != "" {
		parts = append(parts, about)
	}
	if len(required) > 0 {
		parts = append(parts, "requires "+strings.Join(required, ", "))
	}
	for _, m := range properties {
		if rule := rawjson.Parse(m.Value); rawjson.Kind(m.Value) == 'f' {
			parts = append(parts, "no "+m.Key)
		} else {
			rule.Take("description")
			rule.Take("title")
			parts = append(parts, fmt.Sprintf("%s is %s", m.Key, excerpt(rule.JSON(), 120)))
		}
	}
	if rule := constraints(rest); len(rule) > 0 {
		parts = append(parts, excerpt(rule.JSON(), 1000))
	}
	if len(parts) == 0 {
		return []string{"any arguments"}
	}
	return parts
}

// constraints returns the keywords of a branch that restrict something.
func constraints(schema rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(slices.Clone(schema), func(m rawjson.Member) bool {
		return slices.Contains([]string{"type", "title", "description", "$schema", "$comment", "$defs", "definitions"}, m.Key)
	})
}

// addProperties sets the properties to those of all sets, joining different
// definitions of one name with combinator.
func addProperties(schema *rawjson.Object, combinator string, sets ...rawjson.Object) {
	var merged rawjson.Object
	definitions := make(map[string][]json.RawMessage)
	for _, m := range slices.Concat(sets...) {
		known, seen := definitions[m.Key]
		if !seen {
			merged = append(merged, m)
		}
		// An empty definition only names the property, and a false one bars it from one branch.
		if says := len(m.Value) > len("false"); says && !slices.ContainsFunc(known, func(d json.RawMessage) bool { return bytes.Equal(d, m.Value) }) {
			known = append(known, m.Value)
		}
		definitions[m.Key] = known
	}
	for i, m := range merged {
		switch known := definitions[m.Key]; len(known) {
		case 0:
			merged[i].Value = anything
		case 1:
			merged[i].Value = known[0]
		default:
			merged[i].Value = rawjson.Object{{Key: combinator, Value: rawjson.Array(known...)}}.JSON()
		}
	}
	if len(merged) > 0 {
		schema.Set("properties", merged.JSON())
	}
}

func addRequired(schema *rawjson.Object, names []string) {
	if len(names) > 0 {
		schema.Set("required", stringArray(unique(append(rawjson.Texts(schema.Get("required")), names...))))
	}
}
