// Package safetext prepares text from users, models and servers for display: it escapes
// what could steer a terminal, cuts between characters, and keeps credentials out of messages.
package safetext

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Block spells out the characters that could move a terminal's cursor, change
// its state or reorder its text. Line breaks and tabs stay.
func Block(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return escape(text, func(r rune) bool { return r != '\n' && r != '\t' && steers(r) })
}

// Line is [Block] on one line.
func Line(text string) string { return Block(strings.Join(strings.Fields(text), " ")) }

// Exact also spells out line breaks and invisible characters, for text that a
// person is about to approve.
func Exact(text string) string {
	return escape(text, func(r rune) bool { return steers(r) || !unicode.IsPrint(r) })
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

func escape(text string, unsafe func(rune) bool) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Cut shortens text to at most limit characters, the last an ellipsis.
func Cut(text string, limit int) string {
	count, keep := 0, 0
	for at := range text {
		count++
		if count == limit {
			keep = at
		} else if count > limit {
			return text[:keep] + "…"
		}
	}
	return text
}

// CutBytes shortens text to at most limit bytes of whole characters, and then adds an ellipsis.
func CutBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:RuneStart(text, limit)] + "…"
}

// RuneStart returns the last boundary between characters at or before at.
func RuneStart[T string | []byte](text T, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return max(at, 0)
}

// SecretName reports whether a variable, header or flag of that name is likely to hold a credential.
func SecretName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "pass", "pwd", "auth", "credential", "cookie"},
		func(word string) bool { return strings.Contains(name, word) })
}

// FirstFew lists at most so many names, and says how many more there are.
func FirstFew(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
