package mcpserver

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// compiles reports whether a validator can be made of a schema. The TypeScript
// client makes one of each output schema as it lists, and fails with the first that it cannot.
func compiles(schema json.RawMessage) bool {
	defer func() { _ = recover() }() // the library panics at a number such as 1e9999999, and the answer is then no
	fields := rawjson.Parse(schema)
	fields.Take("$schema")
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(fields.JSON()))
	if err != nil {
		return false
	}
	drafts := []*jsonschema.Draft{jsonschema.Draft7, jsonschema.Draft2020}
	return slices.ContainsFunc(drafts, func(draft *jsonschema.Draft) bool {
		const address = "mcpbridge:///schema"
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(draft)
		compiler.UseLoader(jsonschema.SchemeURLLoader{}) // which reads no file and no URL
		compiler.UseRegexpEngine(anyPattern)
		if compiler.AddResource(address, document) != nil {
			return false
		}
		_, err := compiler.Compile(address)
		return err == nil
	})
}

var matchesAll = regexp.MustCompile("")

// anyPattern takes every pattern, as JavaScript has more of them than Go.
func anyPattern(string) (jsonschema.Regexp, error) { return matchesAll, nil }
