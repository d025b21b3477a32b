package translate

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Parameter is one of a tool's arguments, or a member of one, as a person is told of it.
type Parameter struct {
	// Name is the server's own.
	Name string
	// Required is true if it must be given, and has no default.
	Required bool

	tool     *Tool
	expected shape
	demanded bool // the schema requires it, and a strict server will even if it has a default
}

// Signature returns the tool's arguments, in the schema's order.
func (t *Tool) Signature() []Parameter {
	return Parameter{tool: t, expected: shape{t.outline()}}.Members()
}

// Members returns those of an object that the schema names. A recursive schema has them without end.
func (p Parameter) Members() []Parameter {
	schemas := p.expected.branches('{')
	required := p.requiredKeys()
	var members []Parameter
	for _, name := range schemas.names() {
		member := Parameter{Name: p.tool.serverKey(name), tool: p.tool, expected: schemas.member(name)}
		member.demanded = slices.Contains(required, name)
		member.Required = member.demanded && member.Keyword("default") == nil
		members = append(members, member)
	}
	return members
}

func (p Parameter) requiredKeys() []string {
	var required []string
	for _, o := range p.firstChoice() {
		required = append(required, o.required...)
	}
	return required
}

// firstChoice returns the outlines that hold if each choice is settled for its first that is not null.
func (p Parameter) firstChoice() []*outline {
	chosen := slices.Clone(p.expected[:min(len(p.expected), 1)])
	for i := 0; i < len(chosen); i++ {
		parts := slices.Clone(chosen[i].all)
		for _, choice := range chosen[i].choices {
			if at := slices.IndexFunc(choice, func(o *outline) bool { return o.kinds != "n" }); at >= 0 {
				parts = append(parts, choice[at])
			}
		}
		for _, part := range parts {
			if !slices.Contains(chosen, part) {
				chosen = append(chosen, part)
			}
		}
	}
	return chosen
}

// Schema returns the parameter's part of [Tool.Schema], or nil if it has none.
func (p Parameter) Schema() json.RawMessage {
	if len(p.expected) == 0 {
		return nil
	}
	return p.expected[0].schema
}

// Keyword returns a keyword of the parameter's schema, such as "description", or of one that this refers to.
func (p Parameter) Keyword(name string) json.RawMessage {
	for _, o := range p.firstChoice() {
		if value := rawjson.Get(o.schema, name); value != nil {
			return value
		}
	}
	return nil
}

// Choices returns the values that the schema lists for the parameter, or for the items of a list.
func (p Parameter) Choices() []json.RawMessage {
	var values []json.RawMessage
	for _, o := range slices.Concat(p.expected.branches('"'), p.Item(0).expected.branches('"')) {
		values = append(values, rawjson.List(rawjson.Get(o.schema, "enum"))...)
		if value := rawjson.Get(o.schema, "const"); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// IsBoolean reports whether the schema asks for true or false.
func (p Parameter) IsBoolean() bool { return p.expected.takes('t') && p.expected.kinds() != allKinds }

// Item returns the item at index, if the parameter is a list.
func (p Parameter) Item(index int) Parameter {
	return Parameter{Name: p.Name, tool: p.tool, expected: p.expected.branches('[').item(index)}
}
