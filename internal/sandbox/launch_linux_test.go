package sandbox

import (
	"encoding/gob"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testKey = Key{Entry: "entry", Variant: "variant", Cached: "cached"}

func needNamespaces(t *testing.T) {
	testkit.Needs(t, Probe().Unusable, Probe().NoNamespaces)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
}

func shell(script string, args ...string) *proc.Child {
	spec := proc.Spec{Command: "/bin/sh", Args: append([]string{"-c", script}, args...), Dir: "/"}
	return testkit.Must(proc.Command(spec))
}

func TestASilentEndIsNoSuccess(t *testing.T) {
	for _, readsOrder := range []bool{true, false} {
		ours, theirs, err := socketPair()
		testkit.Equal(t, err, nil)
		go func() {
			if readsOrder {
				_ = gob.NewDecoder(theirs).Decode(new(order))
			}
			_ = theirs.Close()
		}()
		_, err = converse(ours, order{})
		testkit.Equal(t, err, errSilent)
		_ = ours.Close()
	}
}

func TestALinkThatIsPutInAfterThePlanningStopsTheStart(t *testing.T) {
	needNamespaces(t)
	for _, support := range []Support{Probe(), {Landlock: leastABI, NoNamespaces: os.ErrPermission}} {
		for _, swapped := range []string{"/a/b", "/a/b/c"} {
			top := newTree(t)
			child := shell("true")
			spec := Spec{Policy: Policy{Filesystem: Filesystem{AllowRead: []string{top + "/a/b/c"}}}}
			o := testkit.Must(newOrder(child, spec, testkit.Must(makeFolders(testKey)), support))
			testkit.Equal(t, os.Rename(top+swapped, top+"/moved"), nil)
			testkit.Equal(t, os.Symlink(top+"/moved", top+swapped), nil)
			_, err := launch(child, o)
			testkit.Fails(t, err, "has become a link")
		}
	}
}

func TestADeniedPathNeedNotBeUTF8(t *testing.T) {
	needNamespaces(t)
	top := newTree(t)
	denied := testkit.Write(t, top+"/a/\xff", "secret")
	child := shell(`/bin/cat "$0/a/f" && ! /bin/cat "$1"`, top, denied)
	rules := Filesystem{AllowWrite: []string{top}, DenyRead: []string{denied}}
	box := testkit.Must(Start(child, Spec{Key: testKey, Policy: Policy{Filesystem: rules}, Breached: func(error) {}}))
	defer box.Close()
	testkit.Equal(t, child.Wait(), nil)
}

func TestABoxLeavesNoDescriptorOpen(t *testing.T) {
	needNamespaces(t)
	top := newTree(t)
	spec := Spec{Key: testKey, Policy: Policy{
		Filesystem: Filesystem{AllowRead: []string{top}},
		Network:    Network{AllowedDomains: []string{listen(t).Addr().String()}},
	}}
	count := func() int { return len(testkit.Must(os.ReadDir("/proc/self/fd"))) }
	before := count()
	child := shell("true")
	box := testkit.Must(Start(child, spec))
	testkit.Equal(t, child.Wait(), nil)
	box.Close()

	child = shell("true")
	child.Path = top + "/a/f"
	_, err := Start(child, spec)
	testkit.Fails(t, err, "running "+top+"/a/f", "permission denied")
	testkit.Eventually(t, "the descriptors closed", func() bool { return count() <= before })
	testkit.Equal(t, len(testkit.Must(os.ReadDir(testkit.Must(cacheRoot())))), 0)
}
