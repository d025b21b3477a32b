package registry

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A script is a way of writing, as far as it decides where a word ends.
type script int

const (
	spaced script = iota // words stand between spaces, as in Latin or Cyrillic
	hangul               // particles and compounds are written onto the word
	han
	hiragana
	katakana
)

func scriptOf(r rune) script {
	const firstHangul = 0x1100
	switch {
	case r < firstHangul:
		return spaced
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.Is(unicode.Katakana, r) || r == 'ー': // Unicode gives the long vowel mark no script
		return katakana
	}
	return spaced
}

// scriptOfWord is for a word from [words], which has only one.
func scriptOfWord(word string) script {
	first, _ := utf8.DecodeRuneInString(word)
	return scriptOf(first)
}

// normalize gives full-width, half-width and decomposed letters their usual form.
func normalize(text string) string {
	if norm.NFKC.QuickSpanString(text) == len(text) {
		return text
	}
	// NFKC would spell a symbol such as ™ out, as part of the word before it.
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.So, r) {
			return ' '
		}
		return r
	}, text)
	return norm.NFKC.String(text)
}

// splitScripts cuts text where its script changes: "Slack채널에" is "Slack" and "채널에".
func splitScripts(text string, each func(run string)) {
	start, current := 0, scriptOfWord(text)
	for at, r := range text {
		if next := scriptOf(r); next != current {
			each(text[start:at])
			start, current = at, next
		}
	}
	each(text[start:])
}

// indexGrams gives the terms of a tool's word in a script that is not spaced.
// Without a dictionary, any two neighbouring characters may be a word. So may
// one, except in kana, which only spell sounds.
func indexGrams(word string, each func(gram string)) {
	writing := scriptOfWord(word)
	singles := writing == han || writing == hangul || utf8.RuneCountInString(word) == 1
	previous := 0
	for at, r := range word {
		end := at + utf8.RuneLen(r)
		if singles {
			each(word[at:end])
		}
		if at > 0 {
			each(word[previous:end])
		}
		previous = at
	}
}

// queryGrams is [indexGrams] for a query. Of a Korean word's single syllables it
// keeps the first, since the later ones are mostly particles and endings.
func queryGrams(word string, each func(gram string)) {
	indexGrams(word, func(gram string) {
		if !isSyllable(gram) || strings.HasPrefix(word, gram) {
			each(gram)
		}
	})
}

// isSyllable reports whether term is one Korean syllable, which is more often part of a word than a word.
func isSyllable(term string) bool {
	return scriptOfWord(term) == hangul && utf8.RuneCountInString(term) == 1
}
