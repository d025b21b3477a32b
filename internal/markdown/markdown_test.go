package markdown_test

import (
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/markdown"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var styles = regexp.MustCompile("\x1b\\[(0|[1234;]*(36)?)m")

func render(text string, width int) string {
	stream := markdown.Stream{Width: width}
	return strings.Join(append(stream.Write(text), stream.End()...), "\n")
}

func unstyled(text string) string { return styles.ReplaceAllString(text, "") }

var layouts = []struct{ name, text, want string }{
	{"headings", "# One\ntext\n\nTwo\n---\nmore", "One\n\ntext\n\nTwo\n\nmore"},
	{"words", "the quick **brown** fox jumps over `the` dog", "the quick brown fox jumps over\nthe dog"},
	{"Korean", "다람쥐 헌 쳇바퀴에 타고파 그리고 달린다", "다람쥐 헌 쳇바퀴에 타고파\n그리고 달린다"},
	{"Korean marks", "**값(x)**은 1~2, 3~4 끝", "값(x)은 1~2, 3~4 끝"},
	{"Chinese", "a " + strings.Repeat("字", 16), "a " + strings.Repeat("字", 14) + "\n字字"},
	{"emoji", strings.Repeat("👩‍👩‍👧", 16), strings.Repeat("👩‍👩‍👧", 15) + "\n👩‍👩‍👧"},
	{"links", "[a](http://b.c) <http://d.e>", "a (http://b.c) http://d.e"},
	{"link definitions", "[a][1]\n\n[1]: http://b.c", "[a][1]\n\n[1]: http://b.c"},
	{"HTML", "<div>\nVec<T> &amp; \\*", "<div>\nVec<T> & *"},
	{"lists", "1. a\n1. b\n   - c\n   - d\n\n1. e\n\n- f", "1. a\n2. b\n   • c\n   • d\n\n3. e\n\n• f"},
	{"quotes", "> a\n> - b\n\nc", "│ a\n│ • b\n\nc"},
	{"code", "a\n```go\n\tx := 1 \n\n# *y*\n```\nb", "a\n\n```go\n\tx := 1 \n\n# *y*\n```\n\nb"},
	{"long code in a list", "- a\n  ```\n  " + strings.Repeat("x ", 20) + "\n  ```",
		"• a\n```\n" + strings.Repeat("x ", 20) + "\n```"},
	{"a table", "x\n| 이름 | n |\n|-|-:|\n| a | 10 |", "x\n\n이름   n\n────  ──\na     10"},
	{"pipes in a cell's code", "|k|v|\n|-|-|\n|`a | b`|or `c\\|d`|", "k      v\n─────  ──────\na | b  or c|d"},
	{"too many cells", "> |k|v|\n> |-|-|\n> |a|b|c|", "│ k  v\n│ ─  ───\n│ a  b|c"},
	{"a wrapped table", "|k|v|\n|-|-|\n|a|one two three four five six seven|",
		"k  v\n─  " + strings.Repeat("─", 27) + "\na  one two three four five six\n   seven"},
	{"a table that cannot fit", "|a|b|c|\n|-|-|-|\n|first value|second value|third value|",
		"a: first value\nb: second value\nc: third value"},
	{"controls", "&#27;[2J \x1b[2J &#x202e;\r\n", `\u001b[2J \u001b[2J \u202e`},
}

func TestLayout(t *testing.T) {
	for _, test := range layouts {
		t.Run(test.name, func(t *testing.T) { testkit.Equal(t, unstyled(render(test.text, 30)), test.want) })
	}
}

func TestStyles(t *testing.T) {
	testkit.Equal(t, render("**a *b*** `c`", 30), "\x1b[1ma \x1b[0m\x1b[1;3mb\x1b[0m \x1b[36mc\x1b[0m")
}

func TestTheDraftHasAnUnfinishedLine(t *testing.T) {
	stream := markdown.Stream{Width: 30}
	testkit.Equal(t, len(stream.Write("- **one** tw")), 0)
	testkit.Equal(t, unstyled(strings.Join(stream.Draft(5), "\n")), "• one tw")
}

func TestRowsDoNotDependOnSplits(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	joints := []string{"", " ", "\n", "\n\n", "\r\n", "\n  ", "\n> ", "\n```\n"}
	for range 300 {
		var whole strings.Builder
		for range 1 + random.IntN(8) {
			whole.WriteString(layouts[random.IntN(len(layouts))].text + joints[random.IntN(len(joints))])
		}
		stream := markdown.Stream{Width: 20 + random.IntN(60)}
		var rows []string
		for rest := whole.String(); rest != ""; {
			size := min(1+random.IntN(12), len(rest))
			rows = append(rows, stream.Write(rest[:size])...)
			rest = rest[size:]
			draft := stream.Draft(5)
			for _, row := range draft {
				if len(draft) > 5 || columns.Width(unstyled(row)) > stream.Width {
					t.Fatalf("the draft %q does not fit in 5 rows of %d", draft, stream.Width)
				}
			}
		}
		testkit.Equal(t, strings.Join(append(rows, stream.End()...), "\n"), render(whole.String(), stream.Width))
	}
}

// Bytes allocated stand for time, which a busy machine would blur.
func TestWorkGrowsLinearly(t *testing.T) {
	const filler = "some words of an answer that goes on and on, and then goes on for a little longer still"
	for name, shape := range map[string][2]string{
		"one line":    {"", filler},
		"a paragraph": {"", filler + "\n"},
		"a list":      {"", "- " + filler + "\n"},
		"one item":    {"- a\n", "  - " + filler + "\n"},
		"code":        {"```\n", filler + "\n"},
		"a table":     {"|a|b|\n|-|-|\n", "|x|" + filler + "|\n"},
	} {
		work := func(pieces int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			stream := markdown.Stream{Width: 80}
			stream.Write(shape[0])
			for range pieces {
				stream.Write(shape[1])
				stream.Draft(20)
			}
			stream.End()
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if short, long := work(150), work(600); long > 6*short {
			t.Errorf("%s: four times the text took %d bytes, after %d", name, long, short)
		}
	}
}

func FuzzControlsStayHarmless(f *testing.F) {
	for _, test := range layouts {
		f.Add(test.text, uint8(30))
	}
	f.Add("[&#7;](&#27;]8 \"&#155;\") `\x9b` <a:\x07>\n```&#27;\x1b\n\r\x08\n```\n|&#13;|\n|-|\n|&NewLine;|", uint8(1))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		stream := markdown.Stream{Width: int(width)}
		rows := stream.Write(text)
		rows = append(rows, stream.Draft(10)...)
		for _, row := range append(rows, stream.End()...) {
			steers := func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
			if !utf8.ValidString(row) || strings.ContainsFunc(unstyled(row), steers) {
				t.Fatalf("%q gave the row %q", text, row)
			}
		}
	})
}
