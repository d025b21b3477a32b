package launcher

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var versionNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(\.\d+)+`) })

// WithoutVersions removes what looks like a version number.
func WithoutVersions(text string) string {
	return versionNumber().ReplaceAllString(WithoutBundleDigest(text), "")
}

// Identity returns the words that say which program or package a command runs, without its version and its own
// arguments. Where those cannot be told apart it keeps them, so that two programs are not taken for one.
func Identity(command string, args []string) []string {
	if p, ok := ParsePackage(Inner(command, args)); ok {
		return []string{p.Launcher, p.Name, p.Program}
	}
	words := []string{WithoutVersions(command)}
	if !runsOthers(command) {
		return words
	}
	end := len(args)
	for i, arg := range args {
		if IsCode(arg) || i > 0 && args[i-1] == "-m" {
			end = i + 1
		}
	}
	for _, arg := range args[:end] {
		words = append(words, WithoutVersions(arg))
	}
	return words
}

// runsOthers reports whether a program's arguments choose the code that it runs.
func runsOthers(program string) bool {
	launchers := strings.Fields("npx uvx uv pipx docker podman conda mamba micromamba mcp")
	return IsShell(program) || slices.Contains(slices.Concat(launchers, wrappers, projectTools, interpreters), kind(program))
}

// IsCode reports whether a file's name is that of a script.
func IsCode(name string) bool {
	endings := strings.Fields(".js .mjs .cjs .ts .mts .cts .py .pyz .rb .pl .php .sh .jar")
	return slices.Contains(endings, filepath.Ext(name))
}
