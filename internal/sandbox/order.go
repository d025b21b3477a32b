package sandbox

import (
	"cmp"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// An order tells the new process how to confine itself, and what to become.
// It travels as gob, since a path need not be UTF-8.
type order struct {
	Layout     layout
	ABI        int
	Namespaces bool
	// Private are the folders of which it gets new ones.
	Private []string
	// User and Group are ours, which the process cannot learn until it has mapped them.
	User, Group int
	// Temp is a folder that is there.
	Temp string
	// Forwarded are the addresses to listen on beside the proxy's.
	Forwarded []netip.AddrPort

	// Without a Program, the process only shows that namespaces work.
	Program string
	Args    []string
	Dir     string
	Env     []string
	// Umask counts if HasUmask. It is no pointer, as gob would drop one to 0.
	Umask    fs.FileMode
	HasUmask bool
}

const procFolder, terminalsFolder, memoryFolder = "/proc", "/dev/pts", "/dev/shm"

func (o order) ownsProcesses() bool { return slices.Contains(o.Private, procFolder) }

// privateFolders leaves out one with a named path in it, since that means the machine's.
func privateFolders(named ...[]string) []string {
	return slices.DeleteFunc([]string{procFolder, terminalsFolder, memoryFolder}, func(folder string) bool {
		inside := func(path string) bool { return within(resolve(path).path, folder) }
		return !isDir(folder) || resolve(folder).path != folder || slices.ContainsFunc(slices.Concat(named...), inside)
	})
}

func newOrder(child *proc.Child, spec Spec, own folders, support Support) (order, error) {
	dir, err := filepath.Abs(child.Dir)
	if err != nil {
		return order{}, err
	}
	home, _ := os.UserHomeDir()
	home = cmp.Or(spec.Inherited["HOME"], home)
	vars := variablesOf(child.Env)
	needed := programPaths(child.Path, child.Args[1:], dir, home, vars["PATH"])
	needed = append(needed, certificatePaths(spec.Inherited)...)
	rules := spec.Policy.Filesystem
	p := &planner{
		canMount: support.NoNamespaces == nil,
		home:     resolve(home).path,
		private:  []string{own.home, own.temp},
	}
	files, err := p.plan(rules, slices.Concat(spec.Protected, own.all), needed)
	if err != nil {
		return order{}, err
	}
	var private []string
	if p.canMount && support.NoProcesses == nil {
		private = privateFolders(rules.AllowRead, rules.AllowWrite, rules.DenyRead, rules.DenyWrite,
			spec.Protected, own.all, needed)
	}
	own.forgetAuthor()
	hidden := slices.DeleteFunc(needed, func(path string) bool { return !strings.HasPrefix(path, home+"/.") })
	own.linkIntoHome(home, slices.Concat(rules.AllowWrite, rules.AllowRead, hidden))
	if len(rules.AllowWrite) > 0 { // without which it has no repository of the user's to commit to
		own.tellAuthor(spec.Inherited)
	}
	return order{
		Private:    private,
		Layout:     files,
		ABI:        support.Landlock,
		Namespaces: p.canMount,
		Temp:       own.temp,
		Program:    child.Path,
		Args:       child.Args,
		Dir:        resolve(dir).path,
		Env:        own.environment(home, vars, spec.Env),
	}, nil
}
