// Package config reads the user's and the project's config, in any client's
// dialect, into what the bridge runs on. It also edits and imports configs.
//
// [Find] says which files count, and [Load] reads them.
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
	// Dir is the caller's directory. Without one, what would follow it is left out.
	Dir string `json:"dir"`
	// Own is true if File was named, and lies in the folder of the user's own config.
	Own bool `json:"own,omitzero"`
}

// Find returns the source for a caller in dir who names explicit, which may be
// "". known, if not nil, reports whether a project's file was at a path before.
// Such a file is waited for if it may be missing only for a moment.
func Find(explicit, dir string, known func(path string) bool) Source {
	if explicit == "" {
		source := Source{File: OwnFile(), Dir: resolved(dir)}
		source.Project = FindProject(source.Dir, known)
		return source
	}
	if !filepath.IsAbs(explicit) {
		explicit = filepath.Join(dir, explicit)
	}
	folder := resolved(filepath.Dir(explicit))
	return Source{
		File:     filepath.Join(folder, filepath.Base(explicit)),
		Explicit: true,
		Dir:      resolved(dir),
		Own:      folder == resolved(filepath.Dir(OwnFile())),
	}
}

// OwnFile returns the path of the user's own config.
func OwnFile() string { return filepath.Join(configHome(), "mcpbridge", "config.json") }

// FindProject returns the nearest project's file, or "". The search ends at a
// repository's top, and before the home directory's parent. known is as in [Find].
func FindProject(dir string, known func(path string) bool) string {
	for at := dir; ; at = filepath.Dir(at) {
		path := filepath.Join(at, ProjectFile)
		if exists(path) || known != nil && justChanged(path) && known(path) && reappears(path) {
			return path
		}
		if at == filepath.Dir(at) || at == home() || exists(filepath.Join(at, ".git")) {
			return ""
		}
	}
}

// Paths returns those of the source's files, whether they exist or not.
func (s Source) Paths() []string {
	if s.Project == "" {
		return []string{s.File}
	}
	return []string{s.File, s.Project}
}

// UserFile reports whether File is the user's own config, however it was named.
func (s Source) UserFile() bool { return !s.Explicit || s.Own }

// Unchosen reports whether dir is where a service manager starts a program, rather than a choice of the user's.
func Unchosen(dir string) bool { return dir == "/" || dir == resolved(home()) }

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
