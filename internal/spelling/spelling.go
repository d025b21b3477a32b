// Package spelling finds the name that a mistyped one stands for.
//
// [Nearest] errs towards no answer, so that a caller can refuse what it finds.
// [Resembles] errs the other way, for where an overlooked typo would cost more than a false alarm.
package spelling

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Same reports whether two names differ only in case and separators, as dry_run and dryRun do.
func Same(a, b string) bool { return slices.Equal(fold(a), fold(b)) }

// Nearest returns the name that word is most likely a typo of, or "" if none is close.
func Nearest(word string, names []string) string {
	typed := fold(word)
	nearest, fewest := "", 0
	for _, name := range names {
		count, isClose := edits(typed, fold(name))
		if isClose && (nearest == "" || count < fewest) {
			nearest, fewest = name, count
		}
	}
	return nearest
}

// Suspect is [Nearest] for where a typo that passes would do harm. It also takes any name that is two slips away.
func Suspect(word string, names []string) string {
	const longestWord, mostSlips = 20, 2
	if nearest := Nearest(word, names); nearest != "" || len(word) > longestWord {
		return nearest
	}
	for _, name := range names {
		if levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)) <= mostSlips {
			return name
		}
	}
	return ""
}

// Resembles reports whether word is one slip from name, or one more for each seven letters of that. Case is ignored.
func Resembles(word, name string) bool {
	const longestWord = 40
	if len(word) > longestWord {
		return false
	}
	return levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)) <= 1+len(name)/7
}

func fold(name string) []rune {
	isSeparator := func(r rune) bool { return r == '_' || r == '-' || unicode.IsSpace(r) }
	return slices.DeleteFunc([]rune(strings.ToLower(name)), isSeparator)
}

// edits counts the slips between two names. One is close from four letters on, and two from eight.
func edits(a, b []rune) (count int, isClose bool) {
	const longestName = 100
	longer, shorter := max(len(a), len(b)), min(len(a), len(b))
	allowed := min(longer/4, 2)
	if longer-shorter > allowed || longer > longestName {
		return 0, false
	}
	if longer > 2 && swapped(a, b) {
		return 1, true
	}
	count = levenshtein.ComputeDistance(string(a), string(b))
	return count, count <= allowed
}

// swapped reports whether b is a with two neighbouring letters exchanged.
func swapped(a, b []rune) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && slices.Equal(a[i+2:], b[i+2:])
		}
	}
	return false
}
