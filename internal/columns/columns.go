// Package columns measures and cuts plain text by the columns that it takes on a terminal.
// A character is never parted from its accents, nor an emoji from its modifiers.
package columns

import (
	"strings"

	"github.com/rivo/uniseg"
)

// Width returns the columns that text takes.
func Width(text string) int { return uniseg.StringWidth(text) }

// Split returns the longest start of text that fits in width, and the rest.
func Split(text string, width int) (start, rest string) {
	rest = text
	for state := -1; rest != ""; {
		_, after, taken, next := uniseg.FirstGraphemeClusterInString(rest, state)
		width -= taken
		if width < 0 {
			break
		}
		rest, state = after, next
	}
	return text[:len(text)-len(rest)], rest
}

// Cut shortens text to width, with an ellipsis at its end.
func Cut(text string, width int) string {
	if _, rest := Split(text, width); rest == "" {
		return text
	}
	start, _ := Split(text, width-1)
	return start + "…"
}

// CutStart shortens text to width, with an ellipsis at its start.
func CutStart(text string, width int) string {
	excess := Width(text) - width
	if excess <= 0 {
		return text
	}
	for excess++; excess > 0 && text != ""; {
		_, rest, taken, _ := uniseg.FirstGraphemeClusterInString(text, -1)
		text = rest
		excess -= taken
	}
	return "…" + text
}

// Pad fills text with spaces up to width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-Width(text), 0))
}
