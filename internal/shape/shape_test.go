package shape_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/shape"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var values = map[string]string{
	`"secret"`:                       "string",
	`[]`:                             "[]",
	`{"items":[{"id":1,"ok":true}]}`: "{items: {id: number, ok: boolean}[]}",
	`{"odd key":null}`:               `{"odd key": null}`,
	`9007199254740991`:               "number",
	`-9007199254740993`:              "bigint",
	`123456789012345678901234`:       "bigint",
	`123456789012345678901234.5`:     "number",
	`[[[[[[[1]]]]]]]`:                "[…][][][][][]",
}

var schemas = map[string]string{
	`{}`:                         "",
	`{"type":["string","null"]}`: "string | null",
	`{"items":{"enum":["a",1]}}`: `("a" | 1)[]`,
	`{"properties":{"a":{"type":"string"},"b":{}},"required":["a"]}`:               "{a: string, b?: any}",
	`{"anyOf":[{"const":1},{"$ref":"#/$defs/s"}],"$defs":{"s":{"type":"string"}}}`: "1 | string",
	`{"$ref":"#/$defs/s","$defs":{"s":{"$ref":"#/$defs/s"}}}`:                      "…",
}

func TestOfValue(t *testing.T) {
	for value, want := range values {
		testkit.Equal(t, shape.OfValue([]byte(value)), want)
	}
}

func TestOfSchema(t *testing.T) {
	for schema, want := range schemas {
		testkit.Equal(t, shape.OfSchema([]byte(schema)), want)
	}
}

func FuzzShapesAreShort(f *testing.F) {
	for _, seeds := range []map[string]string{values, schemas} {
		for seed := range seeds {
			f.Add(seed)
		}
	}
	f.Add(`{"const":"` + strings.Repeat("é", 2000) + `"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if rawjson.Check([]byte(text)) != nil {
			t.Skip()
		}
		for _, described := range []string{shape.OfValue([]byte(text)), shape.OfSchema([]byte(text))} {
			if length := utf8.RuneCountInString(described); length > 610 {
				t.Errorf("the shape of %s has %d characters", text, length)
			}
		}
	})
}
