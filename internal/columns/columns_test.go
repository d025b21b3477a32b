package columns_test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestCutsCountColumns(t *testing.T) {
	testkit.Equal(t, columns.Cut("가나다", 6), "가나다")
	testkit.Equal(t, columns.Cut("가나다", 4), "가…")
	testkit.Equal(t, columns.CutStart("가나다", 4), "…다")
	testkit.Equal(t, columns.Cut("e\u0301e\u0301e\u0301", 2), "e\u0301…")
	testkit.Equal(t, columns.Pad("가", 3), "가 ")
}

func TestWrap(t *testing.T) {
	wrap := func(line string, width int) string { return strings.Join(columns.Wrap(line, width), "|") }
	testkit.Equal(t, wrap("a b 가나 overlong c", 4), "a b|가나|overlong|c")
	testkit.Equal(t, wrap("  a  b", 6), "  a  b")
	testkit.Equal(t, wrap("a b", 0), "a b")
}
