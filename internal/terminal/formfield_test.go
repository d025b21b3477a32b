package terminal

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Whatever a server's schema is, an accepted answer is JSON of the field's type, or one of its options.
func FuzzFormFields(f *testing.F) {
	for schema, text := range map[string]string{
		`{"type":"integer","minimum":1,"maximum":9,"default":3}`:                    "7",
		`{"type":"number","minimum":null}`:                                          "1e3",
		`{"type":"boolean"}`:                                                        "Y",
		`{"format":"email","pattern":"^k","maxLength":20}`:                          "kim@example.com",
		`{"enum":["a",2],"enumNames":["A"]}`:                                        "2",
		`{"type":"array","items":{"anyOf":[{"const":"a","title":"x, y"}]}}`:         "1, a",
		`{"type":"array","minItems":1,"default":[["a"]],"items":{"type":"string"}}`: "a,,b",
	} {
		f.Add([]byte(schema), text)
	}
	f.Fuzz(func(t *testing.T, schema []byte, text string) {
		if rawjson.Check(schema) != nil {
			return
		}
		field := newFormField(rawjson.Member{Key: "key", Value: schema}, true)
		if len(field.terms()) == 0 {
			t.Error("the field does not say what it takes")
		}
		value, err := field.parse(text)
		if err != nil {
			return
		}
		kind := rawjson.Kind(value)
		fits := kind == '"'
		switch {
		case field.kind == "array":
			fits = kind == '['
		case field.options != nil:
			fits = slices.ContainsFunc(field.options, func(o formOption) bool { return rawjson.Equal(o.value, value) })
		case field.kind == "boolean":
			fits = kind == 't' || kind == 'f'
		case field.kind == "number" || field.kind == "integer":
			fits = kind == '0'
		}
		if !fits || !json.Valid(value) {
			t.Errorf("%q gives %s", text, value)
		}
	})
}
