package translate_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Seed()
	m.Run()
}

func newTool(schema string) *translate.Tool {
	return translate.NewTool("t", []byte(`{"name":"t","inputSchema":`+schema+`}`))
}

func refusal(tool *translate.Tool) string {
	return standin.Accepts("["+string(tool.AppendDefinition(nil, ""))+"]", `[{"role":"user","content":"hi"}]`)
}

func TestValidSchemasPassUntouched(t *testing.T) {
	for _, schema := range []string{
		`{"properties":{"z":{"maximum":9223372036854775807,"type":"integer"},"a":{"type":["string","null"],"x-own":{"b":1,"a":2}}},"type":"object","required":[]}`,
		`{"type":"object","properties":{"n":{"$ref":"#/$defs/N"},"m":{"$ref":"#/properties/n"}},"$defs":{"N":{"items":{"$ref":"#/$defs/N"}}}}`,
		`{"type":"object","properties":{"h":{"pattern":"^(?!admin)\\w+$"},"required":{"default":null},"type":true},"if":{"required":["h"]},"then":false}`,
	} {
		tool := newTool(schema)
		testkit.Equal(t, string(tool.Schema), schema)
		testkit.Equal(t, len(tool.Repairs), 0)
	}
}

func TestRepairs(t *testing.T) {
	const object = `{"type":"object",`
	for _, c := range []struct{ name, schema, want, description string }{
		{"absent", `null`, `{"type":"object"}`, ""},
		{"string", `"{\"type\":\"object\",\"properties\":{}}"`, object + `"properties":{}}`, ""},
		{"type list", `{"type":["object","null"]}`, `{"type":"object"}`, ""},
		{"nulls", object + `"properties":null,"required":null}`, `{"type":"object"}`, ""},
		{"old label", object + `"$schema":"http://json-schema.org/draft-07/schema#"}`, `{"type":"object"}`, ""},
		{"type names", object + `"properties":{"a":{"type":"int"},"b":"String","c":{"type":"Widget"}}}`,
			object + `"properties":{"a":{"type":"integer"},"b":{"type":"string"},"c":{"description":"(type: \"Widget\")"}}}`, ""},
		{"draft 3", object + `"properties":{"a":{"required":true},"b":{"required":false}}}`, object + `"properties":{"a":{},"b":{}},"required":["a"]}`, ""},
		{"draft 4", object + `"properties":{"a":{"minimum":"0","exclusiveMinimum":true,"maximum":5,"exclusiveMaximum":false}}}`,
			object + `"properties":{"a":{"maximum":5,"exclusiveMinimum":0}}}`, ""},
		{"dependencies", object + `"dependencies":{"a":["b"],"c":{"required":["d"]}}}`,
			object + `"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{"required":["d"]}}}`, ""},
		{"tuple", object + `"properties":{"p":{"items":[{"type":"int"}],"additionalItems":{"$ref":"#/properties/p/items/0"}}}}`,
			object + `"properties":{"p":{"prefixItems":[{"type":"integer"}],"items":{"$ref":"#/$defs/ref1"}}},"$defs":{"ref1":{"type":"integer"}}}`, ""},
		{"remote", object + `"properties":{"a":{"$ref":"http://127.0.0.1:1/s.json"}}}`,
			object + `"properties":{"a":{"description":"($ref: \"http://127.0.0.1:1/s.json\")"}}}`, ""},
		{"root ref", `{"$ref":"#/$defs/A","$defs":{"A":{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}}}`,
			`{"$defs":{"A":{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}},"properties":{"a":{"type":"string"}},"type":"object","additionalProperties":false}`, ""},
		{"oneOf", `{"oneOf":[{"properties":{"op":{"const":"a"}},"required":["op"]},{"properties":{"op":{"const":"b"},"v":{"type":"string"}},"required":["op","v"]}]}`,
			object + `"properties":{"op":{"anyOf":[{"const":"a"},{"const":"b"}]},"v":{"type":"string"}},"required":["op"]}`, "exactly one of these:\n- requires op;"},
		{"allOf", object + `"properties":{"a":{"type":"string"}},"allOf":[{"if":{"required":["a"]},"then":{"required":["b"]}}]}`,
			object + `"properties":{"a":{"type":"string"}}}`, `"then":{"required":["b"]}`},
		{"keys", object + `"properties":{"a[]":true,"a":true},"required":["a[]"]}`, object + `"properties":{"a_2":true,"a":true},"required":["a_2"]}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			tool := newTool(c.schema)
			testkit.Equal(t, string(tool.Schema), c.want)
			testkit.Contains(t, rawjson.Text(tool.Description), c.description)
			testkit.Equal(t, refusal(tool), "")
		})
	}
}

func TestSchemaPastRepairIsLoose(t *testing.T) {
	tool := newTool(`{"type":"object","properties":{"n":{"minLength":1.0000000000000000000001}}}`)
	testkit.Expect(t, tool.Loose, "a loose schema, got %s", tool.Schema)
	testkit.Equal(t, string(tool.Schema), `{"type":"object"}`)
	testkit.Contains(t, tool.Description, "minLength")
}

func TestArguments(t *testing.T) {
	tool := newTool(`{"type":"object","required":["page[size]"],"$defs":{"F":{"type":"object","properties":{"$top":{}}}},"properties":{
		"page[size]":{}, "filters":{"type":"array","items":{"$ref":"#/$defs/F"}}, "free":{"type":"object"}, "text":{"type":"string"},
		"either":{"type":["string","object"]}, "parent":{"anyOf":[{"type":"integer"},{"type":"null"}]}}}`)
	for input, want := range map[string]string{
		`{"page_size":9007199254740993}`:                  `{"page[size]":9007199254740993}`,
		`{"page[size]":1,"filters":"[{\"top\":2}]"}`:      `{"page[size]":1,"filters":[{"$top":2}]}`,
		`{"page_size":1,"free":{"top":1,"page_size":2}}`:  `{"page[size]":1,"free":{"top":1,"page_size":2}}`,
		`{"page_size":1,"text":"[1]","either":"{}"}`:      `{"page[size]":1,"text":"[1]","either":"{}"}`,
		`{"page_size":1,"parent":"null","free":"[1, 2]"}`: `{"page[size]":1,"parent":null,"free":"[1, 2]"}`,
	} {
		testkit.Equal(t, string(testkit.Must(tool.Arguments([]byte(input)))), want)
	}
	_, err := tool.Check([]byte(`{"text":"x"}`))
	testkit.Fails(t, err, "missing required argument: page_size")
	_, err = tool.Arguments([]byte(`[1]`))
	testkit.Fails(t, err, "must be a JSON object")
}

func TestTypedInput(t *testing.T) {
	tool := newTool(`{"type":"object","additionalProperties":false,"properties":{"s":{"type":"string"},"n":{"type":"integer"},"b":{"type":"boolean"},
		"list":{"type":"array","items":{"type":"number"}},"any":{},"opt":{"type":["string","null"]}}}`)
	input := func(words string) (json.RawMessage, error) {
		var fields []translate.Field
		for word := range strings.FieldsSeq(words) {
			key, text, _ := strings.Cut(word, "=")
			fields = append(fields, translate.Field{Key: key, Text: text})
		}
		checked, err := tool.CheckFields(fields)
		return checked.Arguments, err
	}
	testkit.Equal(t, string(testkit.Must(input("s=007 n=9007199254740993 b=true list=1 list=[2,3] any=5 opt=12"))),
		`{"s":"007","n":9007199254740993,"b":true,"list":[1,2,3],"any":5,"opt":"12"}`)
	for words, want := range map[string]string{"n=1,5": "n must be a number", "s=a s=b": "given twice", "typo=1": `no argument "typo"`} {
		_, err := input(words)
		testkit.Fails(t, err, want)
	}
}

func anyJSON(depth int) *rapid.Generator[string] {
	leaf := rapid.SampledFrom([]string{
		`null`, `true`, `false`, `0`, `-1`, `1.5`, `1e999`, `""`, `"object"`, `"int"`, `"a b"`, `"("`, `"\ud800"`, `[]`, `{}`,
		`"#"`, `"#/$defs/a"`, `"#/properties/a b"`, `"#/anyOf/0"`, `"#/default"`, `"#a"`,
	})
	if depth == 0 {
		return leaf
	}
	key := rapid.SampledFrom(append(strings.Fields(`type properties properties required items additionalItems prefixItems anyOf oneOf allOf not $ref $defs definitions
		$id $anchor $schema enum const default minimum exclusiveMinimum multipleOf minLength pattern description dependencies additionalProperties schema a é`), "a b", ""))
	inner := anyJSON(depth - 1)
	object := rapid.Custom(func(t *rapid.T) string {
		members := make([]string, rapid.IntRange(1, 4).Draw(t, "members"))
		for i := range members {
			members[i] = fmt.Sprintf("%q:%s", key.Draw(t, "key"), inner.Draw(t, "value"))
		}
		return "{" + strings.Join(members, ",") + "}"
	})
	return rapid.OneOf(object, object, leaf, rapid.Map(rapid.SliceOfN(inner, 1, 3), func(items []string) string { return "[" + strings.Join(items, ",") + "]" }))
}

func checkAnySchema(schema string) error {
	tool := newTool(schema)
	if reason := refusal(tool); reason != "" {
		return fmt.Errorf("%s became %s: %s", schema, tool.Schema, reason)
	}
	if arguments, err := tool.Arguments([]byte(`{"a":"[{}]","a_b":{"a":"null"}}`)); err == nil && !json.Valid(arguments) {
		return fmt.Errorf("%s gives the arguments %s", schema, arguments)
	}
	return nil
}

func TestAnyJSONGivesAnAcceptedTool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, schema := range rapid.SliceOfN(anyJSON(4), 20, 20).Draw(t, "schemas") {
			if err := checkAnySchema(schema); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"oneOf":[{"$ref":"#/$defs/a"},{"$ref":"#"}],"$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"}],"properties":{"a b":{"items":[{}],"required":true}}}}}`)
	f.Add(`{"$id":"#x","properties":{"a":{"$ref":"#x","minimum":"1","type":["int",null]}},"dependencies":{"a":"b"}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if rawjson.Check([]byte(schema)) == nil {
			if err := checkAnySchema(schema); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestReportedSchemas(t *testing.T) {
	for _, c := range testkit.Decode[[]map[string]json.RawMessage](t, testkit.Read("testdata/schemas.json")) {
		t.Run(rawjson.Text(c["id"]), func(t *testing.T) {
			tool := translate.NewTool("t", c["tool"])
			testkit.Equal(t, refusal(tool), "")
			testkit.Expect(t, !tool.Loose, "a schema that is not loose, got %s", tool.Schema)
			// The model uses the names that it was shown, which keep their order.
			input := rawjson.Parse(c["arguments"])
			originals := rawjson.Parse(rawjson.Get(c["tool"], "inputSchema", "properties"))
			for i, m := range input {
				if at := slices.IndexFunc(originals, func(o rawjson.Member) bool { return o.Key == m.Key }); at >= 0 {
					input[i].Key = tool.Parameters()[at]
				}
			}
			if !strings.Contains(string(tool.Schema), "(?!") { // Go cannot compile a lookahead
				compiler := jsonschema.NewCompiler()
				_ = compiler.AddResource("s.json", testkit.Must(jsonschema.UnmarshalJSON(strings.NewReader(string(tool.Schema)))))
				if err := compiler.MustCompile("s.json").Validate(testkit.Must(jsonschema.UnmarshalJSON(strings.NewReader(string(input.JSON()))))); err != nil {
					t.Error(err)
				}
			}
			sent := input.JSON()
			if c["model_input"] != nil {
				sent = c["model_input"]
			}
			testkit.Equal(t, string(rawjson.Clean(testkit.Must(tool.Arguments(sent)))), string(rawjson.Clean(c["arguments"])))
		})
	}
}

func TestRealListings(t *testing.T) {
	count := 0
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(testkit.Shared(t, "listings"), "*.json"))) {
		for entry := range rawjson.Items(rawjson.Get([]byte(testkit.Read(path)), "tools")) {
			tool := translate.NewTool("t", entry)
			if count++; refusal(tool) != "" || tool.Loose {
				t.Errorf("%s: %s %v", rawjson.Text(entry, "name"), refusal(tool), tool.Repairs)
			} else if tool.Repairs != nil {
				t.Logf("%s: %v", rawjson.Text(entry, "name"), tool.Repairs)
			}
		}
	}
	testkit.Equal(t, count, 437)
}
