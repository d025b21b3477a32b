package safetext_test

import (
	"errors"
	"fmt"
	"net/url"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestEscaping(t *testing.T) {
	const text = "a\x1b[2J\r\n\tb\u202e\u200b\rc"
	testkit.Equal(t, safetext.Block(text), `a\u001b[2J`+"\n\t"+`b\u202e`+"\u200b"+`\u000dc`)
	testkit.Equal(t, safetext.Line(text), `a\u001b[2J b\u202e`+"\u200b c")
	testkit.Equal(t, safetext.Exact(text), `a\u001b[2J\u000d\u000a\u0009b\u202e\u200b\u000dc`)
	testkit.Equal(t, safetext.Block("a\xffb"), "a\ufffdb")
}

func TestCutsFallBetweenCharacters(t *testing.T) {
	testkit.Equal(t, safetext.Cut("가나다", 3), "가나다")
	testkit.Equal(t, safetext.Cut("가나다라", 3), "가나…")
	testkit.Equal(t, safetext.CutBytes("가나", 6), "가나")
	testkit.Equal(t, safetext.CutBytes("가나", 5), "가…")
	testkit.Equal(t, safetext.RuneStart("가나", -1), 0)
	testkit.Equal(t, safetext.RuneStart("가나", 99), 6)
}

func TestFirstFew(t *testing.T) {
	testkit.Equal(t, safetext.FirstFew([]string{"a", "b"}, 2), "a, b")
	testkit.Equal(t, safetext.FirstFew([]string{"a", "b", "c"}, 2), "a, b and 1 more")
}

func TestDecode(t *testing.T) {
	for _, data := range []string{"hi", "\xef\xbb\xbfhi", "\xff\xfeh\x00i\x00"} {
		testkit.Equal(t, string(testkit.Must(safetext.Decode([]byte(data)))), "hi")
	}
	_, err := safetext.Decode([]byte("caf\xe9"))
	testkit.Fails(t, err, "save it as UTF-8")
}

func TestWithoutURL(t *testing.T) {
	failure := &url.Error{Op: "Get", URL: "https://example.com/?key=secret", Err: errors.New("refused")}
	testkit.Equal(t, safetext.WithoutURL(fmt.Errorf("sending: %w", failure)).Error(), "refused")
}
