package script

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var plainForms = map[string]string{
	"return 1":                   "return 1",
	"```js\nreturn 1\n```\n":     "\nreturn 1\n",
	"\n~~~\nreturn 1":            "\n\nreturn 1",
	"```return 1```":             "return 1",
	"return '```'":               "return '```'",
	"#!/usr/bin/env node\nf(1)":  "\nf(1)",
	"export default () => 1":     "() => 1",
	"function f() {}\nf(); // x": "function f() {}\nreturn f(); // x",
	"while (more)\n  step();":    "while (more)\n  step();",
}

func TestPlainCode(t *testing.T) {
	for code, want := range plainForms {
		testkit.Equal(t, plainCode(code), want)
	}
}

func FuzzPlainCode(f *testing.F) {
	for code := range plainForms {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		const mark = "§"
		lineOfMark := func(text string) int {
			before, _, _ := strings.Cut(text, mark)
			return strings.Count(before, "\n")
		}
		if strings.Contains(code, mark) {
			t.Skip()
		}
		code += "\n" + mark
		testkit.Equal(t, lineOfMark(plainCode(code)), lineOfMark(code))
	})
}
