package lists_test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestDistinctKeepsTheFirstOfEachAndLeavesItsInput(t *testing.T) {
	first := []string{"b", "b", "a"}
	testkit.Equal(t, strings.Join(lists.Distinct(first, nil, []string{"c", "a"}), " "), "b a c")
	testkit.Equal(t, strings.Join(lists.Distinct(first), " "), "b a")
	testkit.Equal(t, strings.Join(first, " "), "b b a")
}

func TestDistinctOfNothingIsNil(t *testing.T) {
	testkit.Expect(t, lists.Distinct([]string{}, nil) == nil, "nil for an empty list")
}
