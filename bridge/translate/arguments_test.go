package translate_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestStringsAreDecodedOnlyWhereNoStringFits(t *testing.T) {
	const (
		integer = `{"type":"integer"}`
		counted = `{"type":"object","properties":{"n":` + integer + `}}`
	)
	for name, c := range map[string]struct{ schema, sent, want string }{ // an empty want is what was sent
		"integer":         {integer, `"5"`, `5`},
		"big integer":     {integer, `"-9007199254740993"`, `-9007199254740993`},
		"number":          {`{"type":"number"}`, `"1.50"`, `1.50`},
		"boolean":         {`{"type":"boolean"}`, `"false"`, `false`},
		"optional":        {`{"anyOf":[` + integer + `,{"type":"null"}]}`, `"5"`, `5`},
		"enum":            {`{"enum":[1,2]}`, `"2"`, `2`},
		"nested":          {`{"items":` + counted + `}`, `[{"n":"1"},{"n":2}]`, `[{"n":1},{"n":2}]`},
		"in a string":     {`{"type":"array","items":` + integer + `}`, `"[\"1\"]"`, `[1]`},
		"tuple":           {`{"prefixItems":[{"type":"string"},` + integer + `]}`, `["1","2","3"]`, `["1",2,"3"]`},
		"map":             {`{"additionalProperties":` + integer + `}`, `{"a":"1"}`, `{"a":1}`},
		"pattern":         {`{"patternProperties":{"^n":` + integer + `}}`, `{"n":"1","s":"1"}`, `{"n":1,"s":"1"}`},
		"allOf":           {`{"allOf":[` + counted + `,{"title":"x"}]}`, `{"n":"1"}`, `{"n":1}`},
		"recursive":       {`{"anyOf":[{"$ref":"#"},` + integer + `]}`, `{"v":{"v":"1"}}`, `{"v":{"v":1}}`},
		"string":          {`{"type":"string"}`, `"5"`, ""},
		"either":          {`{"type":["integer","string"]}`, `"5"`, ""},
		"anything":        {`{}`, `"false"`, ""},
		"a free object":   {`{"anyOf":[` + counted + `,{"type":"object"}]}`, `{"n":"1"}`, ""},
		"a map of text":   {`{"anyOf":[` + counted + `,{"additionalProperties":{"type":"string"}}]}`, `{"n":"1"}`, ""},
		"a free list":     {`{"anyOf":[{"items":` + integer + `},{"type":"array"}]}`, `["1"]`, ""},
		"no JSON number":  {integer, `"007"`, ""},
		"empty":           {integer, `""`, ""},
		"of another type": {integer, `"true"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			tool := newTool(`{"type":"object","properties":{"v":` + c.schema + `}}`)
			got := testkit.Must(tool.Arguments([]byte(`{"v":` + c.sent + `}`)))
			testkit.Equal(t, string(got), `{"v":`+cmp.Or(c.want, c.sent)+`}`)
		})
	}
}

const editSchema = `{"type":"object","required":["path","mode"],"properties":{
	"path":{"type":"string"}, "mode":{"default":"w"}, "dryRun":{"type":"boolean"}, "page[size]":{},
	"edits":{"type":"array","items":{"properties":{"oldText":{}},"additionalProperties":false}},
	"headers":{"properties":{"Accept":{}},"patternProperties":{"^x-":{}},"additionalProperties":true},
	"env":{"type":"object"}}}`

func TestAModelsArgumentsAreLeftToTheServer(t *testing.T) {
	tool := newTool(editSchema)
	for sent, want := range map[string]string{ // an empty want is what was sent
		`{}`:                              "",
		`{"dry_run":"true"}`:              `{"dryRun":true}`,
		`{"edits":[{"old_text":"a"}]}`:    `{"edits":[{"oldText":"a"}]}`,
		`{"dryRun":false,"dry_run":true}`: "",
		`{"paths":"a"}`:                   "",
		`{"edits":[{"note":1}]}`:          "",
		`{"headers":{"accept":"a"}}`:      "",
	} {
		t.Run(sent, func(t *testing.T) {
			testkit.Equal(t, string(testkit.Must(tool.Arguments([]byte(sent)))), cmp.Or(want, sent))
		})
	}
}

func TestAPersonsMistakesAreRefused(t *testing.T) {
	tool := newTool(editSchema)
	for sent, want := range map[string]string{
		`{}`:                         "missing required argument: path",
		`{"paht":"a"}`:               `t has no argument "paht"; did you mean path?`,
		`{"path":"a","dryrun":true}`: `t has no argument "dryrun"; did you mean dryRun?`,
		`{"path":"a","Path":"b"}`:    `t has no argument "Path"; did you mean path?`,
		`{"edits":[{"oldtxt":1}]}`:   `t has no argument "edits.oldtxt"; did you mean oldText?`,
		`{"edits":[{"note":1}]}`:     `t has no argument "edits.note"; it takes: oldText`,
		`{"headers":{"Acept":1}}`:    `t has no argument "headers.Acept"; did you mean Accept?`,
	} {
		t.Run(sent, func(t *testing.T) {
			_, err := tool.Check([]byte(sent))
			testkit.Fails(t, err)
			testkit.Equal(t, err.Error(), want)
		})
	}
}

func TestAPersonsOtherKeysAreSentAndNamed(t *testing.T) {
	tool := newTool(editSchema)
	for sent, unknown := range map[string]string{
		`{"path":"a","page[size]":1}`:               "",
		`{"path":"a","env":{"PATH":"/"}}`:           "",
		`{"path":"a","colour":1,"paths":2}`:         "colour paths",
		`{"path":"a","headers":{"x-a":1,"Host":2}}`: "headers.Host",
	} {
		t.Run(sent, func(t *testing.T) {
			checked := testkit.Must(tool.Check([]byte(sent)))
			testkit.Equal(t, string(checked.Arguments), sent)
			testkit.Equal(t, strings.Join(checked.Unknown, " "), unknown)
		})
	}
}

func TestAFieldsJSONIsTakenAsItIs(t *testing.T) {
	fields := []translate.Field{{Key: "path", Text: "a"}, {Key: "dryRun", JSON: []byte(`"true"`)}}
	checked := testkit.Must(newTool(editSchema).CheckFields(fields))
	testkit.Equal(t, string(checked.Arguments), `{"path":"a","dryRun":"true"}`)
}
