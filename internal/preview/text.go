package preview

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// These stand for what cannot be seen. In the text itself they are spelled out, so they have one meaning.
const (
	spaceSign = "␣"
	tabSign   = "⇥"
	ownSigns  = spaceSign + tabSign + "⟨"
)

const blankBraille = '\u2800'

// spellRune returns what is shown for r.
func spellRune(r rune) string {
	switch {
	case r >= ' ' && r <= '~':
		return string(r)
	case r == '\t':
		return tabSign + "   "
	case r == '\r':
		return "⟨CR⟩"
	case r == '\n':
		return "⟨LF⟩"
	case !unicode.IsPrint(r), r == blankBraille, strings.ContainsRune(ownSigns, r),
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return fmt.Sprintf("⟨U+%04X⟩", r)
	}
	return string(r)
}

// Spell returns text on one line, with the characters that would not be seen spelled out.
func Spell(text string) string {
	var out strings.Builder
	for _, r := range text {
		out.WriteString(spellRune(r))
	}
	return out.String()
}

// Width returns the columns that spelled text takes. Terminals differ in which characters
// they join, so it counts them apart: a row may come out short, but does not overflow.
func Width(text string) int {
	width := 0
	for _, r := range text {
		width += runeWidth(r)
	}
	return width
}

func runeWidth(r rune) int {
	const firstSkinTone, lastSkinTone = 0x1F3FB, 0x1F3FF
	switch {
	case r < utf8.RuneSelf:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case r >= firstSkinTone && r <= lastSkinTone:
		return 2
	}
	return max(uniseg.StringWidth(string(r)), 1)
}

// Wrap breaks spelled text into rows, after a space where one is near. It drops nothing.
func Wrap(text string, columns int) []string {
	var rows []string
	for {
		end := fitting(text, columns)
		if end == len(text) {
			return append(rows, text)
		}
		if space := strings.LastIndexByte(text[:end], ' '); space > end*2/3 {
			end = space + 1
		}
		rows = append(rows, text[:end])
		text = text[end:]
	}
}

// fitting returns how many bytes of text fit in columns. The first character always does.
func fitting(text string, columns int) int {
	for at, r := range text {
		columns -= runeWidth(r)
		if columns < 0 && at > 0 {
			return at
		}
	}
	return len(text)
}

// Shorten fits spelled text into columns by leaving out its middle.
func Shorten(text string, columns int) string {
	if fitting(text, columns) == len(text) {
		return text
	}
	head := text[:fitting(text, columns/3)]
	room := columns - Width(head) - 1
	tail := len(text)
	for tail > len(head) {
		r, size := utf8.DecodeLastRuneInString(text[:tail])
		room -= runeWidth(r)
		if room < 0 {
			break
		}
		tail -= size
	}
	return head + "…" + text[tail:]
}
