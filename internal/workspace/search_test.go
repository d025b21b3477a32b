package workspace

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSearchOfALongLine(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir+"/a", "needle\n"+strings.Repeat("item ", 1<<20)+"needle end\n")
	files := testkit.Must(open(dir))
	defer files.root.Close()
	const endless = `^needle|.{0,900}closed`

	t.Run("shows the match", func(t *testing.T) {
		got := testkit.Must(files.search(t.Context(), "", `needle end$`))
		testkit.Equal(t, got, "a:2: …"+strings.Repeat("item ", 20)+"needle end\n")
	})
	t.Run("ends with its context", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := files.search(ctx, "", endless)
		testkit.Equal(t, err, context.DeadlineExceeded)
	})
	t.Run("says when it is out of time", func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errTooSlow)
		defer cancel()
		testkit.Contains(t, testkit.Must(files.search(ctx, "", endless)), "simplify the pattern", "!No line")
	})
}
