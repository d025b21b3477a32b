package mcpserver

import (
	"encoding/json"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A mended entry has what clients demand, as another parser reads it, and needs no more mending.
func FuzzMendedEntries(f *testing.F) {
	for _, entry := range []string{
		`{"name":"t","description":null,"title":7,"icons":[{"src":"a","sizes":[1],"theme":"x"},3]}`,
		`{"inputSchema":{"type":"string","required":[1],"properties":{"a":false,"b":true,"c":{}}}}`,
		`{"annotations":{"readOnlyHint":"yes","priority":2,"audience":["user"],"lastModified":"today"}}`,
		`{"execution":{"taskSupport":"required"},"outputSchema":{"type":"object","$ref":"#/$defs/none"}}`,
		`{"outputSchema":{"type":"object","properties":{"a":{"pattern":"(?<=a)","minimum":1e9}}}}`,
		`{"outputSchema":{"type":"object","multipleOf":1e9999999}}`,
		`{"outputSchema":{"type":"object","maxLength":1e9999999,"enum":[1e9999999,1e-9999999]}}`,
		`{"name":1,"name":2,"inputSchema":{},"inputSchema":7}`,
		`{"inputSchema":{"type":1,"type":2,"required":[],"required":7,"properties":{},"properties":7}}`,
	} {
		f.Add([]byte(entry), false)
	}
	f.Fuzz(func(t *testing.T, entry []byte, modern bool) {
		if rawjson.Check(entry) != nil || rawjson.Kind(entry) != '{' {
			return
		}
		mend := func(entry []byte) []byte { return toolEntry(&gate.Tool{Tool: tool.Tool{JSON: entry}}, "t", modern) }
		mended := mend(entry)
		testkit.Equal(t, string(mend(mended)), string(mended))

		type members = map[string]json.RawMessage
		fields := testkit.Decode[members](t, mended)
		testkit.Equal(t, string(fields["name"]), `"t"`)
		for key, kind := range kinds {
			if value := fields[key]; value != nil && rawjson.Kind(value) != kind {
				t.Errorf("%s is %s", key, value)
			}
		}
		schema := testkit.Decode[members](t, fields["inputSchema"])
		testkit.Equal(t, string(schema["type"]), `"object"`)
		if required := schema["required"]; required != nil {
			testkit.Decode[[]string](t, required)
		}
		if properties := schema["properties"]; properties != nil {
			testkit.Decode[map[string]members](t, properties)
		}
	})
}
