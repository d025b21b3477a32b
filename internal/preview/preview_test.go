package preview_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/preview"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var plain = preview.Display{Columns: 80}

func all(arguments string) string {
	return strings.Join(preview.New([]byte(arguments), nil, plain).All(), "\n")
}

func TestNothingIsHiddenOrForged(t *testing.T) {
	for name, c := range map[string]struct{ arguments, want string }{
		"types":           {`{"a":"1","b":1,"c":[],"d":{}}`, "  a: \"1\"\n  b: 1\n  c: []\n  d: {}"},
		"a repeated key":  {`{"a":1,"a":2}`, "  a: 1\n  a: 2"},
		"a key as a path": {`{"a.b":1,"a":{"b":2}}`, "  \"a.b\": 1\n  a.b: 2"},
		"text as a key":   {`{"a":"x\n  path: y"}`, "  a: 2 lines\n    │ x\n    │   path: y"},
		"a closing quote": {`{"a":"x\" b: \"y"}`, "  a: 1 line\n    │ x\" b: \"y"},
		"line ends":       {`{"a":"x  \r\n"}`, "  a: 1 line, with a final line break\n    │ x␣␣⟨CR⟩"},
		"the unseen":      {`{"a":"\u001b\u202e\u3164\ufe01"}`, `  a: "⟨U+001B⟩⟨U+202E⟩⟨U+3164⟩⟨U+FE01⟩"`},
		"our own signs":   {`{"a":"␣⟨CR⟩"}`, `  a: "⟨U+2423⟩⟨U+27E8⟩CR⟩"`},
		"broken Unicode":  {`{"a":"\ud800"}`, `  a: "\ud800"`},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, all(c.arguments), c.want) })
	}
}

func TestPairsHaveManySpellings(t *testing.T) {
	for _, arguments := range []string{
		`{"old_string":"a","new_string":"b"}`,
		`{"new_str":"b","old_str":"a"}`,
		`{"edits":[{"oldText":"a","newText":"b"}]}`,
		`{"change":{"search":"a","replace":"b"}}`,
	} {
		testkit.Contains(t, all(arguments), "  - │ a\n  + │ b")
	}
}

func TestAChangedWordStandsOutInALongLine(t *testing.T) {
	filler := strings.Repeat("그리고 또 ", 200)
	pair := map[string]string{"old": filler + "월요일 " + filler, "new": filler + "화요일 " + filler}
	rows, whole := preview.New(testkit.Must(json.Marshal(pair)), nil, preview.Display{Columns: 80, Colour: true}).Folded(16)
	testkit.Contains(t, strings.Join(rows, "\n"), "\x1b[31;7m월요일\x1b[0m", "\x1b[32;7m화요일\x1b[0m", "unchanged rows")
	testkit.Expect(t, !whole, "the preview to say that it is folded")
}

func TestADiffHoldsBothTexts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.Custom(func(t *rapid.T) []string {
			count := rapid.IntRange(1, 600).Draw(t, "count")
			return rapid.SliceOfN(rapid.StringMatching(`[a-e]( [a-e])?`), count, count).Draw(t, "lines")
		})
		before, after := lines.Draw(t, "old"), lines.Draw(t, "new")
		pair := map[string]string{"old": strings.Join(before, "\n"), "new": strings.Join(after, "\n")}
		var shownBefore, shownAfter []string
		for _, row := range preview.New(testkit.Must(json.Marshal(pair)), nil, plain).All() {
			margin, line, isLine := strings.Cut(row, "│ ")
			if isLine && !strings.Contains(margin, "+") {
				shownBefore = append(shownBefore, line)
			}
			if isLine && !strings.Contains(margin, "-") {
				shownAfter = append(shownAfter, line)
			}
		}
		if !slices.Equal(shownBefore, before) || !slices.Equal(shownAfter, after) {
			t.Fatalf("the diff shows %q and %q", shownBefore, shownAfter)
		}
	})
}

func TestRowsFitTheScreen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[한글a \t\n]{60,200}`))
		keys := rapid.OneOf(text, rapid.SampledFrom([]string{"old", "new", "path", "url"}))
		call := preview.New(testkit.Must(json.Marshal(rapid.MapOf(keys, text).Draw(t, "arguments"))), nil, plain)
		height := rapid.IntRange(4, 30).Draw(t, "height")
		folded, whole := call.Folded(height)
		if len(folded) > height || !whole && !strings.Contains(strings.Join(folded, ""), "⋯ folded") {
			t.Fatalf("folded to %d rows:\n%s", height, strings.Join(folded, "\n"))
		}
		for _, row := range slices.Concat(call.All(), folded, call.Question("Approve a__write?")) {
			if uniseg.StringWidth(row) > plain.Columns {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}
