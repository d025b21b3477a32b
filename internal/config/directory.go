package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/launcher"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A bearing is what an entry's text says of the directory that its relative paths start at.
type bearing struct {
	// follows is true if it needs that directory, and runsThere if that is its working directory.
	follows, runsThere bool
	// takesCode is true if it runs code from there, whatever its launcher is told.
	takesCode bool
	// exposes is true if an argument gives it the whole directory.
	exposes bool
	// named has the variables that it names.
	named []string
}

// someFolder stands for the directory.
const someFolder = "/directory"

// survey looks at no file and no variable, so that neither a clone nor a caller can change the outcome.
func (e placedEntry) survey() bearing {
	var b bearing
	x := place{base: someFolder, folder: someValue}.expansion(blankValues{named: &b.named})
	written := e.clone()
	written.EachText(func(text *string, _ int) {
		*text = strings.NewReplacer("${PWD}", "${workspaceFolder}", "${env:PWD}", "${workspaceFolder}").Replace(*text)
	})
	plain := x.texts(written)
	if plain.HeadersHelper != "" {
		x.addHelper(new(mcpclient.Config), plain)
	}
	for _, path := range plain.ownPaths() {
		x.path(path)
	}

	b.follows = x.usesBase || plain.Command != "" && plain.Cwd == "" && plain.HasRelativePath()
	b.runsThere = b.follows && plain.Command != ""
	if plain.Cwd != "" {
		b.runsThere = b.follows && inside(someFolder, x.path(plain.Cwd))
	}
	inDir := func(path string) bool {
		return strings.HasPrefix(path, someFolder) || b.runsThere && !filepath.IsAbs(x.withHome(path))
	}
	b.takesCode = b.follows && launcher.TakesCode(x.withHome(plain.Command), plain.Args, plain.Env, inDir)
	if plain.HeadersHelper != "" {
		b.takesCode = b.follows && launcher.TakesCode("sh", []string{"-c", plain.HeadersHelper}, plain.Env, inDir)
	}
	b.follows = b.follows || e.Roots // which gives it no code to run
	b.exposes = slices.ContainsFunc(plain.Args, func(arg string) bool {
		path := pathIn(arg)
		return strings.Contains(arg, someFolder) || b.runsThere && isDotted(path) && inside(x.path(path), someFolder)
	})
	return b
}

// ownPaths returns the settings that are paths by their key, and start at the entry's base.
func (e Entry) ownPaths() []string {
	paths := []string{e.EnvFile}
	if e.Command != "" || e.HeadersHelper != "" {
		paths = append(paths, e.Cwd)
	}
	if e.Sandbox != nil {
		for _, list := range e.Sandbox.Paths() {
			paths = append(paths, *list.Items...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// HasRelativePath reports whether the command, an argument or a variable is plainly a path from the working directory.
func (e Entry) HasRelativePath() bool {
	words := slices.Concat(e.Args, slices.Collect(maps.Values(e.Env)))
	return strings.Contains(e.Command, "/") && !strings.ContainsAny(e.Command[:1], "/~") ||
		slices.ContainsFunc(words, func(word string) bool { return isDotted(pathIn(word)) })
}

// pathIn returns the part of a word that may be a path: after an option's =, and before a volume's colon.
func pathIn(word string) string {
	_, value, _ := strings.Cut(word, "=")
	path, _, _ := strings.Cut(cmp.Or(value, word), ":")
	return path
}

func isDotted(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return first == "." || first == ".."
}

// NamedFile returns an argument that is a bare word, and also the name of something in dir, or "".
func (e Entry) NamedFile(dir string) string {
	for _, arg := range e.Args {
		if namesFile(arg, dir) {
			return arg
		}
	}
	return ""
}

func namesFile(word, dir string) bool {
	return word != "" && !strings.ContainsAny(word[:1], "-/~$") && exists(filepath.Join(dir, word))
}

// BareWords has a notice for each of the user's entries that seems to name a file in the caller's directory,
// and does not run there.
func (c *Config) BareWords(env *environ.Environment) []string {
	var notices []string
	callers := func(ref reference) string { return cmp.Or(env.Variables[ref.name], ref.whole) }
	for _, e := range c.atHome {
		at := slices.IndexFunc(e.Args, func(arg string) bool { return namesFile(replaceReferences(arg, callers), e.base) })
		if at >= 0 && e.base != Resolved(Home()) {
			notices = append(notices, fmt.Sprintf("server %q does not run in this directory, so its argument %q is "+
				`not the file here; if it should be, write "./%[2]s"`, e.Name, e.Args[at]))
		}
	}
	return notices
}
