package translate_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func listOf(count int, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

// fan has levels of definitions that each refer to the next one width times.
func fan(combinator string, levels, width int) string {
	definitions := listOf(levels, func(level int) string {
		refs := listOf(width, func(int) string { return fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, level+1) })
		return fmt.Sprintf(`"d%d":{"properties":{"p%[1]d":{"type":"integer"}},"required":["p%[1]d"],%q:[%s]}`,
			level, combinator, refs)
	})
	last := `{"properties":{` + listOf(50, func(i int) string { return fmt.Sprintf(`"q%d":{"type":"string"}`, i) }) + `}}`
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":%s}}`, definitions, levels, last)
}

func TestAFanKeepsItsPropertiesAndItsSize(t *testing.T) {
	for _, combinator := range []string{"anyOf", "oneOf", "allOf"} {
		t.Run(combinator, func(t *testing.T) {
			schema := fan(combinator, 40, 45)
			tool := newTool(schema)
			t.Logf("%d bytes give %d", len(schema), tool.Size())
			testkit.Below(t, tool.Size(), 2*len(schema))
			testkit.Equal(t, len(tool.Parameters()), 90)
			testkit.Equal(t, len(rawjson.List(rawjson.Get(tool.Schema, "required"))), 40)
			testkit.Equal(t, string(testkit.Must(tool.Arguments([]byte(`{"p39":"1"}`)))), `{"p39":1}`)
		})
	}
}

func TestBranchesThatShareABase(t *testing.T) {
	tool := newTool(`{"$defs":{"B":{"properties":{"id":{"type":"integer"}},"required":["id"]}},"oneOf":[
		{"$ref":"#/$defs/B","required":["a"]},
		{"allOf":[{"$ref":"#/$defs/B"}],"anyOf":[{"required":["b"]},{"required":["c"]}]},
		{"type":"null"}]}`)
	testkit.Equal(t, rawjson.Text(tool.Description), `The arguments must match exactly one of these:
- requires a; requires id; id is {"type":"integer"}
- matches #/$defs/B; at least one of (requires b) (requires c)`)
	testkit.Equal(t, string(rawjson.Get(tool.Schema, "required")), `["id"]`)
}

// tangle draws a schema whose definitions refer to each other, to their parts and to the root.
func tangle(t *rapid.T) string {
	count := rapid.IntRange(1, 30).Draw(t, "definitions")
	ref := func(int) string {
		target := fmt.Sprint("#/$defs/d", rapid.IntRange(0, count-1).Draw(t, "target"))
		forms := []string{target, target, target, target + "/properties/p0", target + "/anyOf/0", "#"}
		return fmt.Sprintf(`{"$ref":%q}`, rapid.SampledFrom(forms).Draw(t, "ref"))
	}
	schema := func() string {
		about := strings.Repeat(`a "word" `, rapid.IntRange(0, 100).Draw(t, "words"))
		properties := listOf(rapid.IntRange(1, 10).Draw(t, "properties"), func(i int) string {
			return fmt.Sprintf(`"p%d":{"description":%q,"items":%s}`, i, about, ref(0))
		})
		combinator := rapid.SampledFrom([]string{"anyOf", "oneOf", "allOf"}).Draw(t, "combinator")
		refs := listOf(rapid.IntRange(1, 40).Draw(t, "width"), ref)
		return fmt.Sprintf(`"description":%q,"not":{"const":%[1]q},"properties":{%s},%q:[%s]`,
			about, properties, combinator, refs)
	}
	definitions := listOf(count, func(i int) string { return fmt.Sprintf(`"d%d":{%s}`, i, schema()) })
	return fmt.Sprintf(`{%s,"$defs":{%s}}`, schema(), definitions)
}

func TestADefinitionIsInProportionToItsSchema(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := tangle(t)
		tool := newTool(schema)
		if tool.Loose || tool.Size() > 4*len(schema) {
			t.Fatalf("%d bytes give %d, with the repairs %q", len(schema), tool.Size(), tool.Repairs)
		}
	})
}

func BenchmarkFan(b *testing.B) {
	for _, levels := range []int{40, 400, 4000} {
		schema := fan("anyOf", levels, 45)
		b.Run(fmt.Sprint(len(schema)>>10, "KB"), func(b *testing.B) {
			for b.Loop() {
				newTool(schema)
			}
		})
	}
}
