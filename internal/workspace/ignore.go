package workspace

import (
	"path"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// ignoredByDefault comes before every .gitignore, so one of those can take it back.
const ignoredByDefault = "node_modules/\n"

// ignoreRules are those of the .gitignore files that a search has passed.
type ignoreRules struct {
	files   *tree
	matcher *gitignore.Matcher // nil if nothing is ignored
}

// newIgnoreRules returns the rules that hold in top. If they ignore top or all that
// it holds, the caller has asked for ignored files, and nothing is ignored.
func newIgnoreRules(files *tree, top string) *ignoreRules {
	// Given no root, the library reads no file and runs no git.
	rules := &ignoreRules{files: files, matcher: gitignore.New("")}
	rules.matcher.AddPatterns([]byte(ignoredByDefault), "")
	rules.read("")
	if top == "." {
		return rules
	}
	dir := ""
	for name := range strings.SplitSeq(top, "/") {
		dir = path.Join(dir, name)
		rules.read(dir)
	}
	const anyName = "\x00" // no file has it, so only a wildcard matches
	if rules.match(path.Join(top, anyName), false) {
		rules.matcher = nil
	}
	return rules
}

// read adds the rules of a folder's .gitignore, if it has one.
func (r *ignoreRules) read(dir string) {
	if r.matcher == nil {
		return
	}
	patterns, err := r.files.text(path.Join(dir, ".gitignore"))
	if err == nil {
		r.matcher.AddPatterns(patterns, dir)
	}
}

func (r *ignoreRules) match(name string, isDir bool) bool {
	return r.matcher != nil && r.matcher.MatchPath(name, isDir)
}
