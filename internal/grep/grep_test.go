package grep

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func joined(pieces ...string) *rapid.Generator[string] {
	list := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12)
	return rapid.Map(list, func(drawn []string) string { return strings.Join(drawn, "") })
}

func allMatches(p *Pattern, text []byte) [][]int {
	var all [][]int
	s := p.scan(context.Background(), text)
	for match := testkit.Must(s.next()); match != nil; match = testkit.Must(s.next()) {
		all = append(all, []int{match.Start, match.End})
	}
	return all
}

func TestMatchesAreThoseOfRegexp(t *testing.T) {
	testkit.Seed()
	patterns := joined("a", "ab", "é", " ", `\n`, "^", "$", `\b`, `\B`, `\A`, `\z`, ".", ".*", "a*", "b+?", "|", "|",
		"(a|)", "(?i)", "(?s)", "(?-m)", `\Q`, `\W`)
	texts := joined("a", "ab", "b", "A", "é", "世", " ", "\n", "\xff", "\xe4\xb8", "\x96")
	rapid.Check(t, func(r *rapid.T) {
		pattern := patterns.Draw(r, "pattern")
		want := regexp.MustCompile("(?m)" + pattern)
		p := testkit.Must(Compile(pattern))
		for range 20 {
			text := []byte(texts.Draw(r, "text"))
			got := fmt.Sprint(allMatches(p, text))
			if got != fmt.Sprint(want.FindAllIndex(text, -1)) {
				r.Fatalf("%q in %q: got %s, want %v", pattern, text, got, want.FindAllIndex(text, -1))
			}
		}
	})
}

func TestExcerpts(t *testing.T) {
	const more = "[More matches follow; search again from offset 1249.]"
	gap := strings.Repeat("-", 120)
	text := []byte("one f(x) " + gap + gap + "two\nthree")
	for name, c := range map[string]struct{ pattern, want string }{
		"regex":        {`^th\w+$`, "[offset 1133] " + gap[4:] + "two\nthree\n"},
		"no regex":     {`f(`, "[offset 1000] one f(x) " + gap[3:] + "\n"},
		"literal":      {`f(x)`, "[offset 1000] one f(x) " + gap[1:] + "\n"},
		"no room":      {`one|two`, "[offset 1000] one f(x) " + gap[6:] + "\n" + more},
		"no match":     {`\bwo`, "No match. The pattern is case-sensitive unless it starts with (?i)."},
		"too long":     {strings.Repeat("a", 1<<20), "Not searched, as " + errTooLarge.Error() + "."},
		"many repeats": {strings.Repeat("a{999}", 30), "Not searched, as " + errTooLarge.Error() + "."},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, testkit.Must(Excerpts(t.Context(), text, 1000, c.pattern, 200)), c.want)
		})
	}
}

// A countdown is a context that ends after it has been asked so many times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func endingAfter(looks int) context.Context { return &countdown{context.Background(), looks} }

func TestSearchStopsInsideOneAttempt(t *testing.T) {
	text := bytes.Repeat([]byte("item "), 1<<18)
	for _, pattern := range []string{`item.*closed`, `\w.*$`} {
		s := testkit.Must(Compile(pattern)).scan(endingAfter(10), text)
		match, err := s.next()
		testkit.Equal(t, match, nil)
		testkit.Equal(t, err, context.Canceled)
		testkit.Below(t, s.reached, 1000)
	}
}

func TestOutOfTimeKeepsTheMatchesSoFar(t *testing.T) {
	text := append([]byte("open\n"), bytes.Repeat([]byte("item open "), 1<<17)...)
	out := search(endingAfter(100), text, 50, `item.*closed|open`, 40_000)
	testkit.Contains(t, out, "[offset 50] open\n", "ran out of time", "Simplify", "search again from offset 54.")
	out = search(endingAfter(100), text, 50, `(?i)closed`, 40_000)
	testkit.Contains(t, out, "ran out of time near offset", "!No match.")
}

func TestOwnDeadlineIsNoError(t *testing.T) {
	text := bytes.Repeat([]byte("item "), 1<<22)
	out, err := Excerpts(t.Context(), text, 0, `(.{0,900}){1}closed`, 40_000)
	testkit.Equal(t, err, nil)
	testkit.Contains(t, out, "ran out of time")
}

func TestEndedContextIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Excerpts(ctx, []byte("a"), 0, "a", 100)
	testkit.Equal(t, err, context.Canceled)
	_, err = testkit.Must(Compile("a")).Find(ctx, []byte("a"))
	testkit.Equal(t, err, context.Canceled)
}
