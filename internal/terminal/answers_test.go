package terminal

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestOnlyAChoicesOwnWordApproves(t *testing.T) {
	for line, want := range map[string]tool.Answer{
		"Yes.":                   {Choice: tool.Once},
		"a":                      {Choice: tool.Always},
		"":                       {Choice: tool.No},
		"a file would be better": {Choice: tool.No, Reason: "a file would be better"},
		"yes, but not that":      {Choice: tool.No, Reason: "yes, but not that"},
		"stop that":              {Choice: tool.No, Reason: "stop that"},
		"stop: wrong folder":     {Choice: tool.Stop, Reason: "wrong folder"},
	} {
		t.Run(line, func(t *testing.T) {
			answer, understood := readChoice(line)
			testkit.Equal(t, answer, want)
			testkit.Expect(t, understood, "%q to be understood", line)
		})
	}
	_, understood := readChoice("t")
	testkit.Expect(t, !understood, "t not to be understood")
}

func TestAFormsFieldTypesItsAnswer(t *testing.T) {
	const colours = `{"type":"array","maxItems":2,"items":{"enum":["red","green","blue"]}}`
	for _, c := range []struct{ schema, typed, want, wantError string }{
		{schema: `{"type":"string"}`, typed: "5", want: `"5"`},
		{schema: `{"type":"string","maxLength":2}`, typed: "가나", want: `"가나"`},
		{schema: `{"type":"integer"}`, typed: "9007199254740993", want: "9007199254740993"},
		{schema: `{"type":"integer"}`, typed: "1.5", wantError: "a whole number"},
		{schema: `{"type":"number"}`, typed: "NaN", wantError: "a number"},
		{schema: `{"type":"number","minimum":1}`, typed: "0.5", wantError: "at least 1"},
		{schema: `{"type":"boolean"}`, typed: "N", want: "false"},
		{schema: `{"format":"date"}`, typed: "2030-02-30", wantError: "YYYY-MM-DD"},
		{schema: `{"enum":["2","1"]}`, typed: "1", want: `"1"`},
		{schema: colours, typed: "Red, 3, red", want: `["red","blue"]`},
		{schema: colours, typed: "1,2,3", wantError: "at most 2 items"},
	} {
		t.Run(c.typed, func(t *testing.T) {
			field := newFormField(rawjson.Member{Key: "field", Value: []byte(c.schema)}, true)
			value, err := field.parse(c.typed)
			if c.wantError != "" {
				testkit.Fails(t, err, c.wantError)
				return
			}
			testkit.Equal(t, err, nil)
			testkit.Equal(t, string(value), c.want)
		})
	}
}
