package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// newTree makes a few files and links, and returns their folder.
func newTree(t testing.TB) string {
	top := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	for name := range strings.FieldsSeq("a/f a/b/f a/b/c/f d/f own/f") {
		testkit.Write(t, top+"/"+name, name)
	}
	for link, target := range map[string]string{"l": "a/b", "a/up": "../d", "d/abs": top + "/l/c", "loop": "loop"} {
		testkit.Equal(t, os.Symlink(target, top+"/"+link), nil)
	}
	return top
}

func TestResolve(t *testing.T) {
	top := newTree(t)
	for path, want := range map[string]string{
		"/a/f":         "/a/f by ",
		"/l/../f":      "/a/f by /l",
		"/l/missing/x": "/a/b/missing/x by /l",
		"/a/up/abs/f":  "/a/b/c/f by /a/up /d/abs /l",
	} {
		way := resolve(top + path)
		testkit.Equal(t, strings.ReplaceAll(way.path+" by "+strings.Join(way.links, " "), top, ""), want)
	}
	testkit.Equal(t, resolve(top+"/loop").path, top+"/loop")
}

func FuzzResolve(f *testing.F) {
	top := newTree(f)
	for _, seed := range []string{"l/../up/abs", "a//./b/", "loop/x", "d/abs/../../f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		got := resolve(top + "/" + path).path
		testkit.Equal(t, got, filepath.Clean(got))
		if want, err := filepath.EvalSymlinks(top + "/" + path); err == nil {
			testkit.Equal(t, got, want)
		}
	})
}

// opens is a model of the kernel: it reports whether a layout lets a file be used so.
func (l layout) opens(file string, may access) bool {
	granted := func(below string) bool {
		return slices.ContainsFunc(l.Grants, func(g grant) bool {
			return g.Access >= may && within(file, g.Path) && within(g.Path, below)
		})
	}
	return granted("/") && !slices.ContainsFunc(l.Holes, func(h hole) bool {
		return within(file, h.Path) && (h.Hidden && !granted(h.Path) || !h.Hidden && may == mayWrite)
	})
}

// Each byte is a rule. A policy that is not refused opens just what it says, and never the bridge's own.
func FuzzPlan(f *testing.F) {
	top := newTree(f)
	places := strings.Fields(". a a/f a/b a/b/f a/b/c a/b/c/f a/missing l a/up d d/abs own own/f")
	for first := range byte(4 * len(places)) {
		for _, others := range [][]byte{{0}, {5}, {4, 14}, {1, 14}, {5, 15}} {
			f.Add(append(others, first), first%3 > 0)
		}
	}
	f.Fuzz(func(t *testing.T, rules []byte, canMount bool) {
		var policy Policy
		for _, rule := range rules {
			list := policy.Paths()[rule%4].Items
			*list = append(*list, filepath.Join(top, places[int(rule/4)%len(places)]))
		}
		p := &planner{canMount: canMount, home: top}
		given := policy.Filesystem
		l, err := p.plan(given, []string{top + "/own"}, nil)
		if err != nil {
			return
		}
		if !canMount && len(l.Holes) > 0 {
			t.Fatalf("%+v needs mounts", given)
		}
		hidden := append(slices.Clone(given.DenyRead), top+"/own")
		for name := range strings.FieldsSeq("a/f a/b/f a/b/c/f d/f own/f") {
			file := top + "/" + name
			reads := permits(slices.Concat(given.AllowRead, given.AllowWrite), hidden, file)
			writes := permits(given.AllowWrite, slices.Concat(hidden, given.DenyWrite), file)
			if l.opens(file, mayRead) != reads || l.opens(file, mayWrite) != writes {
				t.Errorf("%+v should let %s be read: %v, and written: %v", given, name, reads, writes)
			}
		}
	})
}

func TestFindingAProgramWaitsForNoPipe(t *testing.T) {
	top := newTree(t)
	python := testkit.Write(t, top+"/venv/bin/python", "")
	testkit.Equal(t, syscall.Mkfifo(top+"/venv/pyvenv.cfg", 0o600), nil)
	found := programPaths(python, nil, top, top, "")
	testkit.Has(t, found, top+"/venv/bin")
}
