package preview_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/mcpbridge/mcpbridge/internal/preview"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func FuzzRowsAreHarmless(f *testing.F) {
	for _, arguments := range []string{
		`{"path":"a\u001b[2J","content":"x  \r\n\ty\u202e"}`,
		`{"edits":[{"oldText":"a b\nc\n","newText":"a 한글\nc"}],"n":[1,{"deep":null}]}`,
		`{"a":"\ud800","a":"👩‍👩‍👧","\n":{}}`,
		"[1,\r\n\t2]",
	} {
		f.Add([]byte(arguments), uint8(0), uint8(0))
	}
	f.Fuzz(func(t *testing.T, arguments []byte, wider, higher uint8) {
		if rawjson.Check(arguments) != nil {
			return
		}
		columns, height := 40+int(wider), 4+int(higher)
		call := preview.New(arguments, nil, preview.Display{Columns: columns})
		folded, _ := call.Folded(height)
		if len(folded) > height {
			t.Errorf("folded to %d rows, not %d", len(folded), height)
		}
		for _, row := range slices.Concat(call.All(), folded, call.Question("Approve a__write?")) {
			if uniseg.StringWidth(row) > columns || strings.ContainsFunc(row, unicode.IsControl) || !utf8.ValidString(row) {
				t.Errorf("on %d columns, the row %q", columns, row)
			}
		}
	})
}
