package bridge_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func withSchema(model, schema string) bridge.Request {
	fields := `{"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}}`
	return bridge.Request{Model: model, Request: []byte(fields)}
}

func TestOrdinarySchemasAreSentAndChecked(t *testing.T) {
	t.Parallel()
	const order = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"]}`
	for name, c := range map[string]struct {
		model, schema, good, bad, fault string
		inWords                         bool
	}{
		"bounds": {schema: order, good: `{"n":1}`, bad: `{"n":0}`, fault: "/n"},
		"references": {
			schema: `{"$defs":{"a/b":` + order + `},"type":"array","minItems":2,"items":{"$ref":"#/$defs/a~1b"}}`,
			good:   `[{"n":1},{"n":2}]`, bad: `[{"n":1}]`, fault: "minItems",
		},
		"oneOf beside properties": {
			schema: `{"properties":{"a":{"type":"string"},"b":{"type":"string"}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
			good:   `{"a":""}`, bad: `{"a":"","b":""}`, fault: "oneOf",
		},
		"allOf": {
			schema: `{"allOf":[` + order + `,{"properties":{"s":{"type":"string","maxLength":1}}}]}`,
			good:   `{"n":1,"s":"a"}`, bad: `{"n":1,"s":"ab"}`, fault: "maxLength",
		},
		"an enum's capitals": {schema: `{"enum":["Yes"]}`, good: `"Yes"`, bad: `"yes"`, fault: "Yes"},
		"recursion": {
			schema: `{"type":"object","properties":{"left":{"$ref":"#"},"right":{"$ref":"#"}}}`,
			good:   `{"left":{}}`, bad: `{"left":1}`, fault: "/left", inWords: true,
		},
		"a map": {
			schema: `{"type":"object","additionalProperties":{"type":"integer"}}`,
			good:   `{"a":1}`, bad: `{"a":"1"}`, fault: "/a", inWords: true,
		},
		"nullable": {
			schema: `{"type":"object","properties":{"nullable":{"type":"string","enum":["a"],"nullable":true}}}`,
			good:   `{"nullable":null}`, bad: `{"nullable":1}`, fault: "/nullable",
		},
		"another model": {
			model: standin.Local, schema: order,
			good: "```json\n{\"n\":1}\n```", bad: "One.", fault: "not a JSON value", inWords: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bridge.Config{}, "a")
			testkit.Equal(t, r.run(withSchema(c.model, c.schema), standin.Say(c.good)).Reason, "")
			testkit.Equal(t, r.lastRequest().OutputConfig == nil, c.inWords)
			if c.inWords {
				testkit.Contains(t, r.lastRequest().Last().String(), c.schema)
			}
			missed := r.run(withSchema(c.model, c.schema), standin.Say(c.bad))
			testkit.Equal(t, missed.StopReason, agent.StopSchema)
			testkit.Contains(t, missed.Reason, c.fault)
		})
	}
}

func TestASchemaThatTheAPIFindsTooComplexIsAskedForInWords(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	refusal := standin.Turn{Status: 400, Body: `{"error":{"message":"Schema is too complex for compilation."}}`}
	testkit.Equal(t, r.run(withSchema("", `{"type":"integer"}`), refusal, standin.Say("7")).Text, "7")
	testkit.Contains(t, r.lastRequest().Last().String(), `{"type":"integer"}`)
}

func TestAWrongSchemaCostsNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{}, "a")
	for _, schema := range []string{`{"type":"text"}`, `{"$ref":"other.json"}`} {
		_, err := r.try(nil, withSchema("", schema), done)
		testkit.Fails(t, err, "not a valid JSON Schema")
	}
	for schema, want := range map[string]string{
		`{"total":12.5}`:                                    "an example value",
		`{"title":"Figs"}`:                                  "an example value",
		`{"name":"x","schema":{"type":"object"}}`:           `only the value of "schema"`,
		`{"type":"json_schema","schema":{"type":"object"}}`: `only the value of "schema"`,
	} {
		_, err := r.try(nil, withSchema("", schema), done)
		testkit.Fails(t, err, want)
	}
	testkit.Equal(t, len(r.api.Requests()), 0)
}
