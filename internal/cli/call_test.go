package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// The parser is called directly, so that the fuzzer's "@" reads no real file.
func FuzzKeyValue(f *testing.F) {
	for _, word := range []string{"s=a=b", "s=007", "n=1e3", "list=[1", "list=4", "o:={\"a\":1}", "s=@file", "=x", "s=\xff"} {
		f.Add(word)
	}
	tool := translate.NewTool("t", []byte(`{"inputSchema":{"properties":{"s":{"type":"string"},"n":{"type":"number"},"list":{"type":"array"}}}}`))
	f.Fuzz(func(t *testing.T, word string) {
		field, err := parseField(word, func(name string) ([]byte, error) { return []byte("@" + name), nil })
		if err != nil {
			return
		}
		input, err := tool.Input([]translate.Field{field})
		if text, isText := strings.CutPrefix(word, "s="); isText {
			testkit.Equal(t, testkit.Decode[map[string]string](t, input)["s"], text)
		} else if err == nil && !json.Valid(input) {
			t.Errorf("%q gives %s", word, input)
		}
	})
}
