package setup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/config"
)

// pinFiles makes the paths that were typed here mean the same in a config elsewhere.
// follows is true for the user's own, where a lone "." is left to follow the caller.
func pinFiles(entry *config.Entry, source config.Source, follows bool) {
	here := pinner{dir: source.Dir, follows: follows}
	here.sandbox(entry.Sandbox)
	if entry.Cwd != "" { // the other paths start there
		entry.Cwd = here.path(entry.Cwd)
		return
	}
	if _, err := os.Stat(here.file(entry.Command)); err == nil && strings.Contains(entry.Command, "/") {
		entry.Command = here.file(entry.Command)
	}
	for i, arg := range entry.Args {
		if here.namesFile(arg) {
			entry.Args[i] = here.file(arg)
		}
	}
}

// namesFile reports whether an argument is a path that exists. A plain word, such as build, may be there by chance.
func (here pinner) namesFile(arg string) bool {
	info, err := os.Stat(filepath.Join(here.dir, arg))
	if err != nil || arg == "" || filepath.IsAbs(arg) {
		return false
	}
	onlyDots := strings.Trim(arg, ".") == ""
	return onlyDots || strings.Contains(arg, "/") || !info.IsDir() && strings.Contains(arg, ".")
}

// A pinner makes paths absolute.
type pinner struct {
	dir     string
	follows bool
}

func (here pinner) file(path string) string {
	if filepath.IsAbs(path) || path == "." && here.follows {
		return path
	}
	return filepath.Join(here.dir, path)
}

// path is file for a setting that may start with ~ or a variable.
func (here pinner) path(path string) string {
	if strings.ContainsAny(path[:1], "~$") {
		return path
	}
	return here.file(path)
}

// sandbox pins the paths of a sandbox, which may be nil.
func (here pinner) sandbox(rules *config.Sandbox) {
	if rules == nil {
		return
	}
	for _, list := range rules.Paths() {
		for i, path := range *list.Items {
			(*list.Items)[i] = here.path(path)
		}
	}
}
