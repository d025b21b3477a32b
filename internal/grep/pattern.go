// Package grep searches text with a regular expression that a model chose.
//
// Start with [Excerpts], or with [Compile]. A call into package regexp cannot be
// interrupted, and may take minutes on one long line. Here a search stops as
// soon as its context ends, and finds the same matches otherwise.
package grep

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

// Compiling cannot be interrupted, so a pattern's size is bounded instead.
const (
	longestPattern = 2000
	mostSteps      = 20_000
)

var errTooLarge = fmt.Errorf("the pattern is too large: use at most %d bytes, and few counted repeats", longestPattern)

// A Pattern is a regular expression in Go's syntax, in which ^ and $ match at each line.
type Pattern struct {
	plain *regexp.Regexp
	// next and here first take one character: the one before the place where the
	// search resumes, which ^ and \b depend on. here matches only at that place.
	next *regexp.Regexp
	here *regexp.Regexp
	// prefix starts every match. It may be empty.
	prefix []byte
	// steps bounds the work for one character of text.
	steps int
}

// Compile prepares a pattern for searching.
func Compile(pattern string) (*Pattern, error) {
	if len(pattern) > longestPattern {
		return nil, errTooLarge
	}
	return compile(pattern)
}

func compile(pattern string) (*Pattern, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{steps: steps(tree)}
	if p.steps > mostSteps {
		return nil, errTooLarge
	}
	p.plain, err = regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil, err
	}
	p.next, err = compileAfter(`(?s:.)`, pattern)
	if err != nil {
		return nil, err
	}
	prefix, _ := p.plain.LiteralPrefix()
	if prefix == "" {
		return p, nil
	}
	p.prefix = []byte(prefix)
	p.here, err = compileAfter(`\A(?s:.)`, pattern)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func compileAfter(lead, pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(lead + "(?m:" + pattern + ")")
	if err != nil {
		// A \Q that runs to the pattern's end has quoted the parenthesis.
		return regexp.Compile(lead + "(?m:" + pattern + `\E)`)
	}
	return re, nil
}

// steps estimates the length of the compiled program, in which repeats are written out.
func steps(tree *syntax.Regexp) int {
	count := 1
	if tree.Op == syntax.OpLiteral {
		count = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		count += steps(sub)
	}
	if tree.Op == syntax.OpRepeat {
		count *= max(tree.Min, tree.Max, 1)
	}
	return count
}
