package registry

import (
	"strings"
	"sync"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// words splits text at punctuation and at changes of script and case, and lowers it.
func words(text string, each func(word string)) {
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for field := range strings.FieldsFuncSeq(normalize(text), isBreak) {
		splitScripts(field, func(run string) { splitCases(run, each) })
	}
}

// splitCases also gives a word in mixed case whole, as "GitHub" must match "github".
func splitCases(text string, each func(word string)) {
	var start, lastAt int
	var beforeLast, last rune
	for at, r := range text {
		cut := start
		switch {
		case unicode.IsLower(last) && unicode.IsUpper(r):
			cut = at
		case unicode.IsUpper(beforeLast) && unicode.IsUpper(last) && unicode.IsLower(r) && text[at:] != "s":
			cut = lastAt // PDFReader, but not URLs
		}
		if cut > start {
			each(strings.ToLower(text[start:cut]))
			start = cut
		}
		beforeLast, last = last, r
		lastAt = at
	}
	each(strings.ToLower(text[start:]))
	if start > 0 {
		each(strings.ToLower(text))
	}
}

// stem returns "" for a word that says nothing about a tool.
func stem(word string) string {
	const longestWord = 40
	if len(word) < 2 || len(word) > longestWord || stopWords()[word] {
		return ""
	}
	if word == "news" || scriptOfWord(word) != spaced { // the stemmer takes "news" for a plural
		return word
	}
	return english.Stem(word, true)
}

var stopWords = sync.OnceValue(func() map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(`
		about above after again also am an and any anything are as at be because been before being below between
		both but by can could did do does doing don down during each few for from further had has have having he
		her here hers him his how if in into is it its itself just let like ll me might more most much must my
		myself no nor not of off on once only or other our ours out over own re same shall she should so some
		something such than that the their theirs them then there these they this those through to too under until
		up us ve very was we were what when where whether which while why will with would you your yours
		able assist give go going help hey hi hello kindly know need okay please possible provide really tell
		thank thanks want wondering`) {
		set[word] = true
	}
	return set
})
