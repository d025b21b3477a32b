package translate

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A propertySet collects the properties of several schemas.
type propertySet struct {
	names       []string
	definitions map[string][]string // by name; a false one, which only bars it from one branch, is left out
}

func (s *propertySet) add(schema rawjson.Object) {
	if s.definitions == nil {
		s.definitions = make(map[string][]string)
	}
	for name, definition := range rawjson.Members(schema.Get("properties")) {
		s.names = append(s.names, name)
		switch rawjson.Kind(definition) {
		case '{':
			s.definitions[name] = append(s.definitions[name], string(definition))
		case 't':
			s.definitions[name] = append(s.definitions[name], string(anything))
		}
	}
}

// join returns one schema for the definitions of name, or nil if it has none.
func (s *propertySet) join(name, combinator string) json.RawMessage {
	var definitions []json.RawMessage
	for _, definition := range lists.Distinct(s.definitions[name]) {
		if combinator == "anyOf" || definition != string(anything) { // it adds nothing to allOf
			definitions = append(definitions, json.RawMessage(definition))
		}
	}
	switch len(definitions) {
	case 0:
		return nil
	case 1:
		return definitions[0]
	}
	return rawjson.Object{{Key: combinator, Value: rawjson.Array(definitions...)}}.JSON()
}

// mergeProperties prefers a property's shared definition, which holds in every branch, to those offered.
func mergeProperties(shared, offered propertySet) (merged rawjson.Object) {
	for _, name := range lists.Distinct(shared.names, offered.names) {
		definition := shared.join(name, "allOf")
		if definition == nil {
			definition = offered.join(name, "anyOf")
		}
		if definition == nil {
			definition = anything
		}
		merged = append(merged, rawjson.Member{Key: name, Value: definition})
	}
	return merged
}

// alwaysRequired returns the keys that a schema requires whichever branches are taken.
func alwaysRequired(schema json.RawMessage) []string {
	r := requirements{known: make(map[*outline][]string), budget: 4 * len(schema)}
	return r.of(readOutline(schema))
}

type requirements struct {
	known map[*outline][]string
	// budget is how many names may still be copied. Past it fewer keys are required, never more.
	budget int
}

func (r *requirements) of(o *outline) []string {
	names, known := r.known[o]
	if !known {
		r.known[o] = nil // for a reference that loops
		names = r.collect(o)
		r.known[o] = names
	}
	if len(names) > r.budget {
		return nil
	}
	r.budget -= len(names)
	return names
}

func (r *requirements) collect(o *outline) []string {
	names := slices.Clone(o.required)
	for _, part := range o.all {
		names = append(names, r.of(part)...)
	}
	for _, choice := range o.choices {
		names = append(names, r.ofEvery(choice)...)
	}
	return lists.Distinct(names)
}

// ofEvery returns the keys that all those branches require that take an object.
func (r *requirements) ofEvery(choice []*outline) []string {
	var last []string
	objects := 0
	requiredBy := make(map[string]int)
	for _, branch := range choice {
		if !hasKind(branch.kinds, '{') {
			continue
		}
		objects++
		last = r.of(branch)
		for _, name := range last {
			requiredBy[name]++
		}
	}
	return slices.DeleteFunc(slices.Clone(last), func(name string) bool { return requiredBy[name] < objects })
}
