package translate_test

import (
	"fmt"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestTextAndStructuredContent(t *testing.T) {
	for name, c := range map[string]struct{ text, structured, want string }{
		"a wrapped list":        {`[ {"a": 1} ]`, `{"entities":[{"a":1}]}`, `[ {"a": 1} ]`},
		"a wrapped text":        {`hello`, `{"greeting":"hello"}`, `hello`},
		"a wrapped number":      {`3`, `{"result":3}`, `3`},
		"a number with a name":  {`3`, `{"deleted":3}`, `{"deleted":3}`},
		"more in the structure": {`[1]`, `{"ids":[1],"next":"b"}`, `{"ids":[1],"next":"b"}`},
		"more in the text":      {`{"ok":true,"data":{"a":1}}`, `{"a":1}`, `{"ok":true,"data":{"a":1}}`},
		"different lists":       {`[1]`, `{"ids":[1,2]}`, "[1]\n" + `{"ids":[1,2]}`},
		"text that is not JSON": {`{"a":{"b":1} cut`, `{"b":1}`, `{"a":{"b":1} cut` + "\n" + `{"b":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			result := fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"structuredContent":%s}`, c.text, c.structured)
			testkit.Equal(t, convert(t, result).Content.String(), c.want)
		})
	}
}
