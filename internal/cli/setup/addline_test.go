package setup

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
)

// The command is made of the line's words in their order, and all that follows a leading "--" is the command.
func FuzzAddLine(f *testing.F) {
	for _, line := range []string{
		"npx -y pkg . --scope user", "-e A=1 B=2 -- run -e C=3", "https://example.com/mcp -H A:b", "run -- -x --env=A=1",
		"--timeout 1s -t http --url u", "-- --project",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		target, err := readAddLine((&app{new(kit.App)}).add(), slices.Clone(words))
		if words[0] == "--" && !slices.Equal(target, words[1:]) {
			t.Fatalf("%q gives %q, %v", words, target, err)
		}
		left := words
		for _, word := range target {
			at := slices.Index(left, word)
			if at < 0 {
				t.Fatalf("%q gives %q", words, target)
			}
			left = left[at+1:]
		}
		if err == nil {
			_ = new(addOptions).complete("name", target) // it may refuse, but not panic
		}
	})
}
