package launcher

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/lists"
)

var shells = strings.Fields("sh bash zsh dash ksh fish")

// IsShell reports whether a program is a shell.
func IsShell(program string) bool { return slices.Contains(shells, filepath.Base(program)) }

// IsCodeFlag reports whether the argument after this one is code, as after a shell's -lc or node's -e.
func IsCodeFlag(arg string) bool {
	letters, short := strings.CutPrefix(arg, "-")
	const smallLetters = "abcdefghijklmnopqrstuvwxyz"
	endsInC := short && strings.HasSuffix(letters, "c") && strings.Trim(letters, smallLetters) == ""
	return endsInC || arg == "-e" || arg == "--eval"
}

// Words returns a command's words, with those of any shell code in its arguments.
func Words(command string, args []string) []string {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n;&|()\"'`", r) }
	words := []string{command}
	for _, arg := range args {
		words = append(words, strings.FieldsFunc(arg, separates)...)
	}
	return words
}

// Inner returns the program that a command's wrappers start, or the last command of its shell code.
func Inner(command string, args []string) (program string, own []string) {
	words := append([]string{command}, args...)
	words = words[min(unwrapped(words), len(args)):]
	code := slices.IndexFunc(words, IsCodeFlag) + 1
	if !IsShell(words[0]) || code == 0 || code == len(words) {
		return words[0], words[1:]
	}
	separates := func(r rune) bool { return strings.ContainsRune(";&|\n", r) }
	for _, part := range slices.Backward(strings.FieldsFunc(words[code], separates)) {
		if last := Words("env", []string{part}); len(last) > 1 { // env, as it may begin with variables
			return Inner(last[0], last[1:])
		}
	}
	return words[0], words[1:]
}

var shellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`) })

// ShellVariables looks up the variables that shell code names, but for those that its shell has anyway.
// They go to it through its environment. Written into its text, a value could become code.
func ShellVariables(
	code string, has map[string]string, lookup func(name string) (value string, set bool, err error),
) (map[string]string, error) {
	variables := make(map[string]string)
	for _, match := range shellVariable().FindAllStringSubmatch(code, -1) {
		name := match[1]
		if _, given := has[name]; given || slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, name) {
			continue
		}
		value, set, err := lookup(name)
		if err != nil {
			return nil, err
		}
		if set {
			variables[name] = value
		}
	}
	return variables, nil
}

// IsSystemPath reports whether a PATH has only the system's folders, as cron's and a desktop client's have.
func IsSystemPath(path string) bool {
	system := strings.Fields(`/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin
		/usr/games /usr/local/games /snap/bin`)
	isOther := func(folder string) bool { return !slices.Contains(system, folder) }
	return !slices.ContainsFunc(filepath.SplitList(path), isOther)
}

// JoinPaths returns a PATH with the folders of each, in order. If all are empty, it is the system's usual one.
func JoinPaths(paths ...string) string {
	folders := lists.Distinct(filepath.SplitList(strings.Join(paths, ":")))
	folders = slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
	if len(folders) == 0 {
		return "/usr/local/bin:/usr/bin:/bin"
	}
	return strings.Join(folders, ":")
}
