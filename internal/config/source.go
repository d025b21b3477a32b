// Package config reads the user's and the project's config, in any client's
// dialect, into what the bridge runs on. It also edits and imports configs.
//
// [Locate] says which files count, and [Load] reads them.
package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// ProjectFile is the name of a project's config.
const ProjectFile = ".mcp.json"

// A Source names the files that a command's config comes from. Its paths are absolute.
type Source struct {
	// File is the user's config, or the only one if Explicit.
	File     string `json:"file"`
	Explicit bool   `json:"explicit,omitzero"`
	Project  string `json:"project,omitzero"`
	// Dir is the caller's directory.
	Dir string `json:"dir"`
}

// Locate returns the source for a caller in dir who names explicit, which may be "".
func Locate(explicit, dir string) Source {
	if explicit != "" {
		if !filepath.IsAbs(explicit) {
			explicit = filepath.Join(dir, explicit)
		}
		return Source{File: filepath.Join(resolved(filepath.Dir(explicit)), filepath.Base(explicit)), Explicit: true, Dir: resolved(dir)}
	}
	source := Source{File: filepath.Join(configHome(), "mcpbridge", "config.json"), Dir: resolved(dir)}
	// The search ends at a repository's top, and before the home directory's parent.
	for at := source.Dir; ; at = filepath.Dir(at) {
		if exists(filepath.Join(at, ProjectFile)) {
			source.Project = filepath.Join(at, ProjectFile)
			return source
		}
		if at == filepath.Dir(at) || at == home() || exists(filepath.Join(at, ".git")) {
			return source
		}
	}
}

// UserFile reports whether File is the user's own config, however it was named.
func (s Source) UserFile() bool {
	return !s.Explicit || filepath.Dir(s.File) == resolved(filepath.Join(configHome(), "mcpbridge"))
}

func home() string { return cmp.Or(os.Getenv("HOME"), "/") }

func configHome() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home(), ".config")
}

func resolved(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return target
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// baseOf returns where the relative paths of a file other than the user's start.
func baseOf(path string) string {
	dir := filepath.Dir(path)
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", ".zed", ".codex", ".roo"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}
