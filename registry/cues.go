package registry

import (
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var abbreviations = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"pr": "pull request", "prs": "pull requests", "mr": "merge request", "repo": "repository", "repos": "repositories",
		"db": "database", "env": "environment", "var": "variable", "vars": "variables",
		"org": "organization", "orgs": "organizations",
		"js": "javascript", "ts": "typescript", "k8s": "kubernetes", "dm": "direct message", "msg": "message", "img": "image",
		"dir": "directory", "ls": "list directory", "mkdir": "create directory",
		"rm": "delete file", "mv": "move file", "cp": "copy file",
	}
})

// spellOut adds the words that a query implies: people give an example of a
// thing ("notes.txt", "#general") where a tool's description names its kind.
func spellOut(query string) string {
	var implied []string
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		word = strings.Trim(word, "\"'`,.;:()?!")
		extension := strings.TrimPrefix(path.Ext(word), ".")
		switch {
		case strings.Contains(word, "://") || strings.HasPrefix(word, "www."):
			implied = append(implied, "url")
		case strings.Contains(word, "@"):
		case slices.Contains([]string{"com", "org", "net", "io", "dev", "edu", "gov"}, extension):
			implied = append(implied, "url")
		case len(extension) > 1 && len(extension) < 5 && unicode.IsLetter(rune(extension[0])):
			implied = append(implied, "file")
		case strings.HasPrefix(word, "~/") || strings.HasPrefix(word, "/") && len(word) > 1:
			implied = append(implied, "directory")
		case len(word) > 1 && word[0] == '#' && unicode.IsLetter(rune(word[1])):
			implied = append(implied, "channel")
		default:
			implied = append(implied, abbreviations()[word])
		}
	}
	return query + " " + strings.Join(implied, " ")
}

// spellOutName does the same for a tool's name: "getMocks" lists mocks, and "get-env" is about the environment.
func spellOutName(name string) (implied string) {
	var first, last string
	words(name, func(word string) {
		if first == "" {
			first = word
		}
		last = word
		implied += " " + abbreviations()[word]
	})
	if first == "get" && strings.HasSuffix(last, "s") && !strings.HasSuffix(last, "ss") && !strings.HasSuffix(last, "us") {
		implied += " list"
	}
	return implied
}
