package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// runModule is python -m without the working directory on the path. The flag -P does that only from Python 3.11.
const runModule = `import sys; sys.path[:] = filter(None, sys.path); import runpy; ` +
	`runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)`

// Shield returns spec in a form that keeps npx, python -m and lists such as PYTHONPATH from taking code from the working directory.
// needs are the further files that it must be able to run.
func Shield(spec proc.Spec) (shielded proc.Spec, needs []string, err error) {
	spec.Env = WithoutRelativeFolders(spec.Env)
	words := append([]string{spec.Command}, spec.Args...)
	at := unwrapped(words)
	if at == len(words) {
		return spec, nil, nil
	}
	program, args := words[at], words[at+1:]
	switch flag := moduleFlag(args); {
	case kind(program) == "npx" && InNodeProject(spec):
		return outsideProject(spec, words, at)
	case kind(program) == "python" && flag >= 0:
		spec.Args = slices.Concat(words[1:at+1], args[:flag], withoutModuleFlag(args[flag]), args[flag+1:])
	}
	return spec, nil, nil
}

// WithoutRelativeFolders drops those that are empty or have come from a variable. [TakesCode] finds the others.
func WithoutRelativeFolders(env map[string]string) map[string]string {
	env = maps.Clone(env)
	for _, name := range searchNames {
		if value, given := env[name]; given {
			folders := slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool { return !filepath.IsAbs(folder) })
			env[name] = strings.Join(folders, ":")
		}
	}
	return env
}

// moduleFlag returns the index of Python's -m, which may be joined with others or with the module, or -1.
func moduleFlag(args []string) int {
	for i, arg := range args {
		isValue := i > 0 && (args[i-1] == "-X" || args[i-1] == "-W")
		switch {
		case strings.HasPrefix(arg, "-") && strings.HasPrefix(strings.TrimLeft(arg[1:], "bBdEiIOPqsSuvx"), "m"):
			return i
		case !strings.HasPrefix(arg, "-") && !isValue:
			return -1
		}
	}
	return -1
}

func withoutModuleFlag(flag string) []string {
	others, module, _ := strings.Cut(flag, "m")
	if module == "" {
		return []string{others + "c", runModule}
	}
	return []string{others + "c", runModule, module}
}

// No flag keeps npx from putting its directory's node_modules/.bin on PATH. So leaveProject starts it in
// the home folder, and returnToProject is the shell with which it then starts the server.
const (
	leaveProject    = `cd 2>/dev/null || cd /; exec "$@"`
	returnToProject = "#!/bin/sh\n" + `[ "$npm_lifecycle_event" = npx ] || exec /bin/sh "$@"` + "\n" + // an install script
		`cd "$MCPBRIDGE_DIR" || exit` + "\n" +
		`export INIT_CWD="$PWD"; unset MCPBRIDGE_DIR npm_config_script_shell; exec /bin/sh "$@"` + "\n"
)

// outsideProject changes a command whose word at that index is npx.
func outsideProject(spec proc.Spec, words []string, at int) (proc.Spec, []string, error) {
	shell, err := WriteScript("npx-shell", returnToProject)
	if err != nil {
		return spec, nil, fmt.Errorf("npx cannot be kept from this directory's packages: %w; "+
			"set XDG_CACHE_HOME to a folder that can be written", err)
	}
	searched := cmp.Or(spec.Env["PATH"], spec.Inherited["PATH"], os.Getenv("PATH"))
	if _, err := proc.LookPath(spec.Command, spec.Dir, searched); err != nil {
		return spec, nil, err
	}
	env := map[string]string{"MCPBRIDGE_DIR": spec.Dir}
	maps.Copy(env, spec.Env)
	spec.Env = env
	spec.Command = "/bin/sh"
	words = slices.Insert(words, at+1, "--script-shell="+shell)
	spec.Args = slices.Concat([]string{"-c", leaveProject, "sh"}, words)
	return spec, []string{shell}, nil
}

// WriteScript returns the path of a program with that text, which a confined launcher may be given too.
func WriteScript(name, text string) (path string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path = filepath.Join(cache, "mcpbridge", name)
	if written, _ := os.ReadFile(path); string(written) == text {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, renameio.WriteFile(path, []byte(text), 0o700, renameio.WithTempDir(filepath.Dir(path)))
}

// InNodeProject reports whether npm would find packages or settings in the working directory or above it.
// Those in the home folder are the user's own.
func InNodeProject(spec proc.Spec) bool {
	return projectHasAny(spec, "node_modules", "package.json", ".npmrc")
}

// ProjectHas reports whether npx would find the package or its program there.
func ProjectHas(spec proc.Spec, p Package) bool {
	return projectHasAny(spec, "node_modules/"+p.Name, "node_modules/.bin/"+cmp.Or(p.Program, p.Spec))
}

func projectHasAny(spec proc.Spec, names ...string) bool {
	home, _ := filepath.EvalSymlinks(cmp.Or(spec.Inherited["HOME"], os.Getenv("HOME")))
	for at := spec.Dir; at != home; at = filepath.Dir(at) {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(at, name)); !errors.Is(err, fs.ErrNotExist) {
				return true
			}
		}
		if at == filepath.Dir(at) {
			break
		}
	}
	return false
}
