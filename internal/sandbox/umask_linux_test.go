package sandbox

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAConfinedChildHasItsUmask(t *testing.T) {
	testkit.Needs(t, Probe().Unusable)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, mask := range []fs.FileMode{0, 0o057, 0o777} {
		child := testkit.Must(proc.Command(proc.Spec{Command: "/bin/sh", Args: []string{"-c", "umask"}, Umask: &mask}))
		var out strings.Builder
		child.Stdout = &out
		box := testkit.Must(Start(child, Spec{Key: testKey}))
		testkit.Equal(t, child.Wait(), nil)
		child.Stop(0)
		box.Close()
		testkit.Equal(t, out.String(), fmt.Sprintf("%04o\n", uint32(mask)))
	}
}
