package glob_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"files__*", "files__read", true},
		{"files__*", "my_files__read", false},
		{"*", "files/read", true},
		{"a?[b-d]", "a/c", true},
		{"get[0]", "get[0]", true},
		{"get[", "get", false},
	} {
		t.Run(c.pattern+" on "+c.name, func(t *testing.T) { testkit.Equal(t, glob.Match(c.pattern, c.name), c.want) })
	}
}

func TestCheck(t *testing.T) {
	testkit.Equal(t, glob.Check("a__[a-z]*"), nil)
	for _, pattern := range []string{"", " a", "a["} {
		testkit.Fails(t, glob.Check(pattern), "is not a valid glob")
	}
}
