package chat

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// What Tab makes of a mention attaches that file.
func FuzzMentions(f *testing.F) {
	for _, text := range []string{"see @no", `(@"two w`, `@two\ `, "@notes.md를 @", "ann@no", `@"notes.md" @한`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") { // it could name a real file
			return
		}
		t.Chdir(t.TempDir())
		for _, name := range []string{"notes.md", "two words.md", "한글.md"} {
			testkit.Write(t, name, "the text of "+name)
		}
		testkit.Equal(t, new(runOptions).attachMentioned(text), nil)
		word, completions := completeMention(text)
		if !strings.HasSuffix(text, word) {
			t.Fatalf("%q does not end with the word %q", text, word)
		}
		for _, completion := range completions {
			var o runOptions
			testkit.Equal(t, o.attachMentioned(completion.Text), nil)
			testkit.Contains(t, string(translate.Message("user", o.attached...)), "the text of ")
		}
	})
}

// A line is cut into a command, its arguments and a text, and nothing is made up.
func FuzzChatCommands(f *testing.F) {
	for _, line := range []string{`/a__b x=1 y="two words" z='q' is a=b?`, `/a__b x="open`, "/model\u00a0x ", `/p x= x=`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		word, rest := cutWord(line)
		if !slices.Equal(strings.Fields(word+" "+rest), strings.Fields(line)) || strings.ContainsFunc(word, unicode.IsSpace) {
			t.Fatalf("%q is cut into %q and %q", line, word, rest)
		}
		m, err := typedPrompt("p", rest)
		if err != nil {
			return
		}
		if !strings.HasSuffix(rest, m.text) {
			t.Fatalf("%q leaves the text %q", rest, m.text)
		}
		for key, value := range m.arguments {
			testkit.Contains(t, rest, key+"=")
			testkit.Expect(t, strings.Contains(rest, value), "%q in %q", value, rest)
		}
		if again, err := typedPrompt("p", m.text); err != nil || len(again.arguments) > 0 {
			t.Errorf("%q leaves an argument in the text %q", rest, m.text)
		}
	})
}

// A value given under a dotted key is found there, by call and by --set.
func FuzzDottedKeys(f *testing.F) {
	for _, key := range []string{"o.s", "o.o.x", "a.b", "a.b.c", "o..s", ".", "oo.s", "list.0", "x-1.y"} {
		f.Add("o.n", key)
	}
	tool := translate.NewTool("t", []byte(`{"inputSchema":{"patternProperties":{"^x-":{}},"properties":{
		"a.b":{"type":"object"},"list":{"type":"array"},
		"o":{"type":"object","properties":{"s":{"type":"string"},"o":{"$ref":"#/properties/o"}}}}}}`))
	f.Fuzz(func(t *testing.T, earlier, key string) {
		if !utf8.ValidString(earlier + " " + key) {
			return
		}
		fields := []translate.Field{{Key: earlier, JSON: []byte("1")}, {Key: key, JSON: []byte("2")}}
		if input, err := tool.Input(fields); err == nil {
			got := flatten(t, input)
			if got[earlier] != "1" || got[key] != "2" {
				t.Errorf("%q and %q give %s", earlier, key, input)
			}
		}
		options := runOptions{fields: []string{earlier + "=1", key + "=2"}}
		if request, err := options.requestFields(); err == nil && !strings.Contains(earlier+key, "=") {
			testkit.Equal(t, flatten(t, request)[key], "2")
		}
	})
}

// flatten returns an object's values by their dotted keys.
func flatten(t *testing.T, object json.RawMessage) map[string]string {
	values := make(map[string]string)
	for key, value := range testkit.Decode[map[string]json.RawMessage](t, object) {
		if value[0] != '{' {
			values[key] = string(value)
			continue
		}
		for inner, text := range flatten(t, value) {
			values[key+"."+inner] = text
		}
	}
	return values
}
