package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// systemPaths are what any program may read.
var systemPaths = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix/store /snap /home/linuxbrew/.linuxbrew
	/proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /proc/filesystems /proc/sys
	/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage`)

// devices may be written too.
var devices = strings.Fields("/dev/null /dev/zero /dev/full /dev/random /dev/urandom")

// A finder gathers what a command needs in order to run: its program, its
// packages and its runtime. It takes no folder that a person keeps other things in.
type finder struct {
	dir, home, searched string // the working directory, the user's home and PATH

	found []string
	seen  map[string]bool
}

func programPaths(program string, args []string, dir, home, searched string) []string {
	f := &finder{dir: dir, home: resolve(home).path, searched: searched, seen: make(map[string]bool)}
	f.addProgram(program)
	for _, arg := range args {
		if launcher.IsCode(arg) {
			f.addScript(f.absolute(arg))
		}
	}
	// A launcher or a wrapper may call these, and they are no one's secret.
	for _, name := range []string{"node", "npx", "python3", "python", "uv", "uvx"} {
		f.addCommand(name)
	}
	if slices.Contains([]string{"npx", "npm", "pnpm", "yarn", "bunx"}, filepath.Base(program)) {
		f.addPackagesAbove(dir)
	}
	return f.found
}

func (f *finder) add(paths ...string) {
	for _, path := range paths {
		if exists(path) && !within(f.home, resolve(path).path) {
			f.found = append(f.found, path)
		}
	}
}

// addIn adds those entries of a folder that match the patterns.
func (f *finder) addIn(folder, patterns string) {
	for pattern := range strings.FieldsSeq(patterns) {
		matches, _ := fs.Glob(os.DirFS(folder), pattern) // the patterns are ours
		for _, match := range matches {
			f.add(filepath.Join(folder, match))
		}
	}
}

func (f *finder) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, path)
}

func (f *finder) addCommand(name string) {
	if path, err := proc.LookPath(name, f.dir, f.searched); err == nil {
		f.addProgram(path)
	}
}

func (f *finder) addProgram(path string) {
	if f.seen[path] {
		return
	}
	f.seen[path] = true
	way := resolve(path)
	f.add(path)
	// A Python environment is known by the link to its interpreter, and a runtime by the file itself.
	for _, place := range append(way.links, way.path) {
		f.addInstallation(place)
	}
	if words := interpreterOf(way.path); words != nil {
		f.addScript(path)
		f.addCommand(words[0])
		for _, word := range words[1:] {
			if filepath.Base(words[0]) == "env" && !strings.ContainsAny(word[:1], "-/") {
				f.addCommand(word)
			}
		}
	}
}

// addInstallation adds the runtime, environment or version manager that a program is a part of.
func (f *finder) addInstallation(program string) {
	folder, name := filepath.Dir(program), filepath.Base(program)
	prefix := filepath.Dir(folder)
	switch {
	case filepath.Base(folder) == "shims" || filepath.Base(prefix) == ".volta":
		f.addIn(prefix, "shims bin libexec lib plugins pyenv.d rbenv.d versions version installs tools")
		f.addIn(f.dir, ".tool-versions .*-version")
		f.addIn(f.home, ".tool-versions .config/mise/config.toml")
	case name == "uv" || name == "uvx":
		f.add(filepath.Join(folder, "uv"))
		f.addIn(f.home, ".local/share/uv/python")
	case filepath.Base(folder) != "bin":
	case exists(filepath.Join(prefix, "pyvenv.cfg")):
		f.addIn(prefix, "pyvenv.cfg bin lib lib64")
		f.addBasePython(filepath.Join(prefix, "pyvenv.cfg"))
	case isRuntime(name):
		f.addIn(prefix, "lib lib64 libexec pkg conf release ssl etc/npmrc")
		if strings.HasPrefix(name, "python") {
			f.addIn(f.home, ".local/lib/python*")
		}
	}
}

// addBasePython adds the interpreter that an environment was made from.
func (f *finder) addBasePython(config string) {
	for line := range strings.Lines(startOf(config)) {
		if key, folder, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			f.addIn(filepath.Dir(strings.TrimSpace(folder)), "bin/python* lib/python* lib/libpython*")
		}
	}
}

func isRuntime(name string) bool {
	runtimes := strings.Fields("node python pypy ruby perl php java")
	return slices.Contains(runtimes, strings.TrimRight(name, "0123456789."))
}

// addScript adds a script with the packages that it can import, and not the folder that it is in.
func (f *finder) addScript(path string) {
	script := resolve(path).path
	if !exists(script) || isDir(script) {
		return
	}
	f.add(path)
	folder := filepath.Dir(script)
	f.addPackagesAbove(folder)
	// A package's built code is in a folder of its own, such as dist.
	if !strings.Contains(script, "/node_modules/") && exists(filepath.Join(folder, "..", "package.json")) {
		f.addCodeIn(folder)
	}
}

func (f *finder) addPackagesAbove(folder string) {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		f.addIn(folder, "package.json node_modules")
	}
}

func (f *finder) addCodeIn(folder string) {
	const mostEntries = 5000
	if within(f.home, filepath.Dir(folder)) {
		return
	}
	count := 0
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		count++
		switch {
		case err != nil || count > mostEntries:
			return fs.SkipAll
		case entry.IsDir() && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.Type().IsRegular() && launcher.IsCode(path):
			f.add(path)
		}
		return nil
	})
}

// interpreterOf returns the words of a script's #! line, or nil.
func interpreterOf(path string) []string {
	line, _, _ := strings.Cut(startOf(path), "\n")
	command, isScript := strings.CutPrefix(line, "#!")
	if !isScript || strings.TrimSpace(command) == "" {
		return nil
	}
	return strings.Fields(command)
}
