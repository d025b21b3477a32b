package registry

import (
	"strings"
	"sync"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// words splits text at punctuation and at changes of case, and lowers it. A
// word in mixed case also counts whole, as "GitHub" must match "github".
// Scripts without spaces give one word for each character.
func words(text string, each func(word string)) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start, before, last, lastAt, cased := 0, rune(0), rune(0), 0, false
		for at, r := range field {
			cut := start
			switch {
			case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana),
				last > unicode.MaxLatin1 && unicode.In(last, unicode.Han, unicode.Hiragana, unicode.Katakana):
				cut = at
			case unicode.IsLower(last) && unicode.IsUpper(r):
				cut, cased = at, true
			case unicode.IsUpper(before) && unicode.IsUpper(last) && unicode.IsLower(r) && field[at:] != "s":
				cut, cased = lastAt, true // PDFReader, but not URLs
			}
			if cut > start {
				each(strings.ToLower(field[start:cut]))
				start = cut
			}
			before, last, lastAt = last, r, at
		}
		each(strings.ToLower(field[start:]))
		if cased {
			each(strings.ToLower(field))
		}
	}
}

// stem returns "" for a word that says nothing about a tool.
func stem(word string) string {
	const longestWord = 40
	if len(word) < 2 || len(word) > longestWord || stopWords()[word] {
		return ""
	}
	if word == "news" { // the stemmer takes it for a plural
		return word
	}
	return english.Stem(word, true)
}

var stopWords = sync.OnceValue(func() map[string]bool {
	set := make(map[string]bool)
	for word := range strings.FieldsSeq(`
		about above after again also am an and any anything are as at be because been before being below between both but by
		can could did do does doing don down during each few for from further had has have having he her here hers him his how
		if in into is it its itself just let like ll me might more most much must my myself no nor not of off on once only or other
		our ours out over own re same shall she should so some something such than that the their theirs them then there these they
		this those through to too under until up us ve very was we were what when where whether which while why will with would you your yours
		able assist give go going help hey hi hello kindly know need okay please possible provide really tell thank thanks want wondering`) {
		set[word] = true
	}
	return set
})
