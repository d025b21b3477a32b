package proc

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func init() {
	roles["describe"] = func() { fmt.Printf("%03o %q %q", syscall.Umask(0), os.Args, os.Environ()) }
}

func TestEachChildHasItsUmaskAndNothingElseChanges(t *testing.T) {
	ours := syscall.Umask(0o022)
	defer syscall.Umask(ours)
	var children sync.WaitGroup
	for _, mask := range []fs.FileMode{0, 0o002, 0o022, 0o077, 0o777} {
		children.Go(func() {
			child := testkit.Must(Command(Spec{
				Command: testkit.Must(os.Executable()),
				Args:    []string{"describe", "", "$two words"},
				Env:     map[string]string{"odd.name": "a\nb"},
				Umask:   &mask,
			}))
			want := fmt.Sprintf("%03o %q %q", uint32(mask), child.Args, child.Env)
			var out strings.Builder
			child.Stdout = &out
			testkit.Equal(t, child.Start(), nil)
			testkit.Equal(t, child.Wait(), nil)
			child.Stop(0)
			testkit.Equal(t, out.String(), want)
		})
	}
	children.Wait()
	testkit.Equal(t, syscall.Umask(0o022), 0o022)
}

func TestTheUsualUmaskNeedsNoHelper(t *testing.T) {
	ours := syscall.Umask(0o027)
	defer syscall.Umask(ours)
	TakeUmask()
	defer func() { startingUmask, ownUmask = nil, nil }()
	child := testkit.Must(Command(Spec{Command: "/bin/sh", Umask: Umask()}))
	testkit.Equal(t, child.ApplyUmask(), nil)
	testkit.Equal(t, child.Path, "/bin/sh")
}
