package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// listsWithTypeScript lists everything with the official client, which refuses a whole list for one odd entry.
func listsWithTypeScript(u *user) string {
	u.t.Helper()
	npm(u.t, "tsc")
	p := u.spawn("node", filepath.Join(npmDir, "lists.ts"))
	p.exits(0)
	return p.stdout.String()
}

func TestStdioMendsOddEntries(t *testing.T) {
	t.Parallel()
	var entries []json.RawMessage
	for i, odd := range []string{
		`"title":null,"description":7,"_meta":[],"size":"big","mimeType":1`,
		`"icons":[7,{},{"src":"a","sizes":"48x48","theme":"blue","mimeType":null}]`,
		`"arguments":[null,{"name":"a","description":null,"required":"yes"}]`,
		`"annotations":{"title":1,"readOnlyHint":null,"audience":["all"],"priority":5,"lastModified":"2025-01-01T10:00:00"}`,
		`"execution":{"taskSupport":"maybe"}`,
		`"inputSchema":{"type":"array","properties":{"a":true,"b":null},"required":[1]}`,
		`"outputSchema":{"type":"array"}`,
		`"outputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}}}`,
		`"outputSchema":{"type":"object","properties":{"a":{"type":"int"}}}`,
	} {
		entries = append(entries, fmt.Appendf(nil, `{"name":"n%d","uri":"a://%[1]d","uriTemplate":"a://%[1]d/{x}",%s}`, i, odd))
	}
	u := newUser(t)
	results := testkit.Write(t, u.home+"/results", encode(object{
		"tools/list":               object{"tools": entries},
		"prompts/list":             object{"prompts": entries},
		"resources/list":           object{"resources": entries},
		"resources/templates/list": object{"resourceTemplates": entries},
	}))
	u.configure(object{"a": u.withParts("A", "-results", results)}, nil)
	testkit.Equal(t, listsWithTypeScript(u), fmt.Sprintf("%d %[1]d %[1]d %[1]d\n", len(entries)))
}

func TestStdioListsRealDefinitions(t *testing.T) {
	t.Parallel()
	var tools []json.RawMessage
	for _, path := range testkit.Must(filepath.Glob(testkit.Shared(t, "listings") + "/*.json")) {
		tools = append(tools, rawjson.List(rawjson.Get([]byte(testkit.Read(path)), "tools"))...)
	}
	for odd := range rawjson.Items([]byte(testkit.Read(testkit.Shared(t, "schemas.json")))) {
		tools = append(tools, rawjson.Get(odd, "tool"))
	}
	for i := range tools {
		tools[i] = rawjson.With(tools[i], "name", rawjson.String(fmt.Sprint("t", i)))
	}
	u := newUser(t)
	u.configure(object{"a": u.fake("-listing", testkit.Write(t, u.home+"/listing", encode(object{"tools": tools})))}, nil)
	want := len(u.lineClient(false, "{}").names("tools/list", "tools"))
	testkit.Above(t, want, len(tools)*9/10) // the others are for a server's own app
	testkit.Equal(t, listsWithTypeScript(u), fmt.Sprintf("%d 0 0 0\n", want))
}
