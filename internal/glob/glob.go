// Package glob matches the patterns by which users name tools, in rules, flags and commands.
package glob

import (
	"fmt"
	"path"
	"strings"
)

// Match is [path.Match] without a special meaning for slashes.
// A name also matches itself, whatever characters it has.
func Match(pattern, name string) bool {
	if !strings.HasPrefix(name, Prefix(pattern)) {
		return false
	}
	matched, _ := path.Match(hideSlashes(pattern), hideSlashes(name))
	return matched || pattern == name
}

// Prefix returns the text that every match begins with.
func Prefix(pattern string) string {
	if special := strings.IndexAny(pattern, `*?[\`); special >= 0 {
		return pattern[:special]
	}
	return pattern
}

func hideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

// Check says what to write in place of a pattern that is not valid.
func Check(pattern string) error {
	_, err := path.Match(pattern, "")
	if err != nil || pattern == "" || pattern != strings.TrimSpace(pattern) {
		return fmt.Errorf("%q is not a valid glob; write a tool's name, with * for any text, "+
			"? for one character or [a-z] for a class", pattern)
	}
	return nil
}
