package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
)

// pinFiles makes the paths that were typed here mean the same in a config elsewhere.
func pinFiles(entry *config.Entry, source config.Source) {
	if source.Explicit && filepath.Dir(source.File) == source.Dir {
		return
	}
	pinSandbox(entry.Sandbox, source)
	if entry.Cwd != "" { // the other paths start there
		entry.Cwd = pinPath(entry.Cwd, source)
		return
	}
	if _, err := os.Stat(entry.Command); err == nil && strings.Contains(entry.Command, "/") {
		entry.Command = pinFile(entry.Command, source)
	}
	for i, arg := range entry.Args {
		if namesFile(arg) {
			entry.Args[i] = pinFile(arg, source)
		}
	}
}

// namesFile reports whether an argument is a path that exists. A plain word, such as build, may be there by chance.
func namesFile(arg string) bool {
	info, err := os.Stat(arg)
	if err != nil {
		return false
	}
	onlyDots := strings.Trim(arg, ".") == ""
	return onlyDots || strings.Contains(arg, "/") || !info.IsDir() && strings.Contains(arg, ".")
}

// pinFile makes a path absolute. In the user's own config a lone "." stays: it follows the caller.
func pinFile(path string, source config.Source) string {
	if filepath.IsAbs(path) || path == "." && source.UserFile() {
		return path
	}
	return filepath.Join(source.Dir, path)
}

// pinPath is [pinFile] for a setting that may start with ~ or a variable.
func pinPath(path string, source config.Source) string {
	if strings.ContainsAny(path[:1], "~$") {
		return path
	}
	return pinFile(path, source)
}

// pinSandbox is [pinFiles] for the paths of a sandbox, which may be nil.
func pinSandbox(rules *config.Sandbox, source config.Source) {
	if rules == nil {
		return
	}
	for _, list := range rules.Paths() {
		for i, path := range *list.Items {
			(*list.Items)[i] = pinPath(path, source)
		}
	}
}
