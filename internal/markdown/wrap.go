package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/columns"
)

// A wrapper fills rows with words.
type wrapper struct {
	width int
	rows  []row
	line  []span
	used  int    // the columns of line
	gap   []span // the spaces after line
	word  []span // the word after those, a character a span
}

// wrap breaks text into rows at spaces, and between the characters of scripts that have none.
// A word that is longer than a row is broken too.
func wrap(text []span, width int) []row {
	w := wrapper{width: width}
	for _, s := range text {
		for character := range columns.Characters(s.text) {
			w.add(span{character, s.style})
		}
	}
	w.endWord()
	w.endRow()
	return w.rows
}

func (w *wrapper) add(character span) {
	first, _ := utf8.DecodeRuneInString(character.text)
	switch {
	case character.text == "\n":
		w.endWord()
		w.endRow()
	case character.text == " ":
		w.endWord()
		w.gap = append(w.gap, character)
	case first > unicode.MaxLatin1 && unicode.In(first, unicode.Han, unicode.Hiragana, unicode.Katakana):
		w.endWord()
		w.word = append(w.word, character)
	default:
		w.word = append(w.word, character)
	}
}

func (w *wrapper) endWord() {
	if len(w.word) == 0 {
		return
	}
	if w.used > 0 && w.used+len(w.gap)+widthOf(w.word...) > w.width {
		w.endRow()
	}
	if w.used > 0 {
		w.put(w.gap)
	}
	w.put(w.word)
	w.gap = w.gap[:0]
	w.word = w.word[:0]
}

func (w *wrapper) put(characters []span) {
	for _, character := range characters {
		width := widthOf(character)
		if w.used > 0 && w.used+width > w.width {
			w.endRow()
		}
		w.line = append(w.line, character)
		w.used += width
	}
}

func (w *wrapper) endRow() {
	w.rows = append(w.rows, row{spans: w.line})
	w.line = nil
	w.used = 0
}

// fold breaks a row of code where a terminal would, so that a draft's height is known.
func fold(r row, width int) []row {
	if !r.code {
		return []row{r}
	}
	const tabStop = 8
	w := wrapper{width: width}
	for _, s := range r.spans {
		for character := range columns.Characters(s.text) {
			if character == "\t" {
				character = strings.Repeat(" ", min(tabStop-w.used%tabStop, width))
			}
			w.put([]span{{character, s.style}})
		}
	}
	w.endRow()
	return w.rows
}
