// Package config reads the user's and the project's config, in any client's dialect, into what the bridge runs on.
//
// [Find] says which files count, and [Load] reads them. That depends on no caller, and writes nothing.
// An entry's variables are expanded later, for each caller, by its Resolve function.
package config

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// ProjectFile is the name of a project's config.
const ProjectFile = foreign.ProjectFile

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
	// Unchosen is true if Dir is the home folder or /, and the caller did not ask for that.
	Unchosen bool `json:"unchosen,omitzero"`
	// ClientsFolder is set if a connected client has asked for its server where that would not be served.
	// It is the folder of that server's project, or Dir.
	ClientsFolder string `json:"clientsFolder,omitzero"`
}

// Find returns the source for a caller in dir who names explicit, which may be "". The rest is as in [FindProject].
func Find(explicit, dir string, trusts store.Trusts, inUse func(path string) bool) Source {
	given := dir
	dir = Resolved(dir)
	if explicit == "" {
		source := Source{File: OwnFile(), Dir: dir, Unchosen: Unchosen(dir)}
		source.Project = FindProject(source.Dir, trusts, inUse)
		return source
	}
	if !filepath.IsAbs(explicit) {
		explicit = filepath.Join(given, explicit)
	}
	folder := Resolved(filepath.Dir(explicit))
	return Source{
		File:     filepath.Join(folder, filepath.Base(explicit)),
		Explicit: true,
		Dir:      dir,
		Unchosen: Unchosen(dir),
		Own:      folder == Resolved(filepath.Dir(OwnFile())),
	}
}

// OwnFile returns the path of the user's own config.
func OwnFile() string { return filepath.Join(SettingsHome(), "mcpbridge", "config.json") }

// FindProject returns the nearest project's file, or "". One that is gone counts while its restrictions hold.
// The search ends at a repository's top, and before the home directory's parent. A file that was trusted,
// or is in use, is waited for if it may be missing only for a moment. inUse may be nil.
func FindProject(dir string, trusts store.Trusts, inUse func(path string) bool) string {
	known := func(path string) bool { return trusts[path].Digest != "" || inUse != nil && inUse(path) }
	for path := range projectPaths(dir) {
		if exists(path) || !trusts[path].Restrictions.IsZero() || justChanged(path) && known(path) && reappears(path) {
			return path
		}
	}
	return ""
}

// projectPaths returns where [FindProject] looks, in its order.
func projectPaths(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(filepath.Join(at, ProjectFile)); at = filepath.Dir(at) {
			if at == filepath.Dir(at) || at == Resolved(Home()) || IsRepository(at) {
				return
			}
		}
	}
}

// WatchProject has files watch the source's project file, and the places where a nearer one may come.
func (s Source) WatchProject(files *Files) {
	if s.Explicit || s.Dir == "" {
		return
	}
	for path := range projectPaths(s.Dir) {
		files.Watch(path)
		if path == s.Project {
			return
		}
	}
}

// IsRepository reports whether dir is the top of a repository.
func IsRepository(dir string) bool { return exists(filepath.Join(dir, ".git")) }

// ProjectFolder returns the nearest folder with a project's file, or else the repository's top, or else the
// directory. It is "" for a directory that was not chosen.
func (s Source) ProjectFolder() string {
	if s.Dir == "" || s.Unchosen {
		return ""
	}
	for at := s.Dir; !Unchosen(at); at = filepath.Dir(at) {
		if exists(filepath.Join(at, ProjectFile)) || IsRepository(at) {
			return at
		}
	}
	return s.Dir
}

// Nowhere returns the source without its directory.
func (s Source) Nowhere() Source {
	s.Dir = ""
	s.Unchosen = false
	return s
}

// TrustFolder returns the folder for which the user agrees that its code may run.
func (s Source) TrustFolder() string { return cmp.Or(s.ProjectFolder(), s.Dir) }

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
func Unchosen(dir string) bool { return dir == "/" || dir == Resolved(Home()) }

// Home returns the user's home folder.
func Home() string { return cmp.Or(os.Getenv("HOME"), "/") }

// SettingsHome returns the folder of programs' configs.
func SettingsHome() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(Home(), ".config")
}

// Resolved follows the links in a path that exists.
func Resolved(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return target
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// BaseOf returns where the relative paths of a file other than the user's start.
func BaseOf(path string) string {
	dir := filepath.Dir(path)
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", ".zed", ".codex", ".roo"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}
