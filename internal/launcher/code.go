// Package launcher knows where the programs that start servers look for code.
//
// A directory must not choose the code of the user's own entries. [Shield] sees to that where
// a launcher can be told so, and [TakesCode] finds the commands where it cannot.
package launcher

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	// wrappers start a program, named among their arguments, on this machine.
	wrappers = strings.Fields("env exec nice nohup setsid stdbuf time timeout sudo doas caffeinate")
	// projectTools read their directory's manifest, packages or settings, whatever they are asked to do.
	projectTools = strings.Fields(`npm pnpm pnpx yarn bun bunx deno tsx ts-node nodemon corepack
		poetry pipenv pdm hatch rye pixi fastmcp uvicorn gunicorn flask
		go cargo make just task rake bundle composer mix mvn gradle sbt lein clojure swift stack cabal
		direnv mise asdf nix nix-shell devbox docker-compose dotenv dotenvx`)
	// interpreters run the script that their arguments name.
	interpreters = strings.Fields("node nodejs python pypy ruby perl php lua Rscript java dotnet pwsh")
	// loaderNames are the variables, or their beginnings, that tell a program where to find code.
	loaderNames = strings.Fields(`PATH HOME ENV BASH_ENV ZDOTDIR XDG_CONFIG_HOME LD_ DYLD_
		NODE_OPTIONS NODE_PATH NPM_CONFIG_ PYTHON VIRTUAL_ENV UV_ PIP_ RUBY GEM_ PERL CLASSPATH JAVA_ JDK_ _JAVA_ DOTNET_ GIT_`)
	// harmlessNames begin like those.
	harmlessNames = strings.Fields("PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONIOENCODING PYTHONUTF8")
	// searchNames are those that list folders. An empty one is the working directory.
	searchNames = strings.Fields("PATH PYTHONPATH NODE_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH RUBYLIB PERL5LIB CLASSPATH")
)

// IsWrapper reports whether a program only starts another, which its arguments name.
func IsWrapper(program string) bool { return slices.Contains(wrappers, filepath.Base(program)) }

// LoadsCode reports whether a variable tells programs where to find code.
func LoadsCode(name string) bool {
	name = strings.ToUpper(name)
	if slices.Contains(harmlessNames, name) {
		return false
	}
	return slices.ContainsFunc(loaderNames, func(loader string) bool {
		isFamily := strings.HasSuffix(loader, "_") || slices.Contains([]string{"PYTHON", "RUBY", "PERL"}, loader)
		return name == loader || isFamily && strings.HasPrefix(name, loader)
	})
}

// kind returns a program's name without its folder and version: python for /usr/bin/python3.12.
func kind(program string) string {
	name, _, _ := strings.Cut(filepath.Base(program), "@")
	return strings.TrimRight(name, "0123456789.")
}

// TakesCode reports whether a command runs code from a directory, even behind [Shield].
// inDir says whether a path, such as "." or "src/main.py", leads there.
func TakesCode(command string, args []string, env map[string]string, inDir func(path string) bool) bool {
	for name, value := range env {
		paths := pathsIn(value)
		if slices.Contains(searchNames, name) {
			paths = slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool { return folder == "" })
		}
		if LoadsCode(name) && slices.ContainsFunc(paths, inDir) {
			return true
		}
	}
	return directory(inDir).gives(append([]string{command}, args...))
}

// pathsIn returns what is plainly a path in a list of them, or among options.
func pathsIn(value string) []string {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":= ", r) })
	return slices.DeleteFunc(words, func(word string) bool { return !isPath(word) })
}

func isPath(word string) bool { return strings.HasPrefix(word, ".") || strings.HasPrefix(word, "/") }

// A directory reports whether a path leads into it.
type directory func(path string) bool

// gives reports whether a program and its arguments take code from the directory.
func (holds directory) gives(words []string) bool {
	words = words[unwrapped(words):]
	if len(words) == 0 {
		return false
	}
	program, args := words[0], words[1:]
	switch name := kind(program); {
	case strings.Contains(program, "/") && holds(program):
		return true
	case IsShell(program):
		return holds.givesShell(args)
	case name == "npx" || name == "uvx" || name == "pipx":
		return holds.givesPackage(args)
	case name == "uv":
		return holds.givesUV(args)
	case name == "docker" || name == "podman":
		return slices.Contains(args, "compose") && holds(".")
	case slices.Contains(projectTools, name):
		return holds(".") || holds.givesScript(args)
	case name == "python" && moduleFlag(args) >= 0:
		return false
	case slices.Contains(interpreters, name):
		return holds.givesScript(args)
	}
	return false
}

// unwrapped returns the index of the program that a command line's wrappers start.
func unwrapped(words []string) int {
	if len(words) == 0 || !IsWrapper(words[0]) {
		return 0
	}
	for i, word := range words {
		isOption := strings.HasPrefix(word, "-") || strings.Contains(word, "=")
		isAmount := word != "" && '0' <= word[0] && word[0] <= '9' // as for timeout and nice
		if !IsWrapper(word) && !isOption && !isAmount {
			return i
		}
	}
	return len(words)
}

// givesScript looks at an interpreter's options and its script. Code that is given in an
// option finds its imports in the working directory.
func (holds directory) givesScript(args []string) bool {
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			return slices.ContainsFunc(strings.Split(arg, ":"), holds)
		}
		if IsCodeFlag(arg) && holds(".") || slices.ContainsFunc(pathsIn(arg), holds) {
			return true
		}
	}
	return false
}

// givesShell takes any launcher in shell code to read the directory, as no shield reaches it there.
func (holds directory) givesShell(args []string) bool {
	if !slices.ContainsFunc(args, IsCodeFlag) {
		return holds.givesScript(args)
	}
	words := Words("", args)
	for i, word := range words {
		shielded := kind(word) == "npx" || kind(word) == "python" && moduleFlag(words[i+1:]) >= 0
		if shielded && holds(".") || holds.gives(words[i:]) {
			return true
		}
	}
	return false
}

// givesPackage looks at the package that npx or uvx is to run, which may be a folder or an interpreter.
func (holds directory) givesPackage(args []string) bool {
	withValue := strings.Fields("-p --package --from --with --with-editable --with-requirements --spec --python run")
	for i, arg := range args {
		isOption := strings.HasPrefix(arg, "-") || slices.Contains(withValue, arg)
		isValue := i > 0 && args[i-1] != "run" && slices.Contains(withValue, args[i-1])
		switch {
		case slices.ContainsFunc(pathsIn(arg), holds) && !strings.Contains(arg, "://"):
			return true
		case arg == "-c" || arg == "--call":
			return holds(".")
		case !isOption && !isValue:
			return !strings.Contains(arg, "/") && holds.gives(args[i:])
		}
	}
	return false
}

// givesUV knows that uv reads its directory's project, unless it is sent elsewhere or runs a tool.
func (holds directory) givesUV(args []string) bool {
	if len(args) > 1 && args[0] == "tool" {
		return holds.givesPackage(args[1:])
	}
	for i, arg := range args {
		if arg == "--directory" && i+1 < len(args) {
			return holds(args[i+1])
		}
		if folder, given := strings.CutPrefix(arg, "--directory="); given {
			return holds(folder)
		}
	}
	return holds(".") || slices.ContainsFunc(args, holds.plainly)
}

func (holds directory) plainly(word string) bool { return isPath(word) && holds(word) }
