// Package columns measures, cuts and wraps plain text by the columns that it takes on a terminal.
// A character is never parted from its accents, nor an emoji from its modifiers.
//
// Package preview measures by a stricter rule of its own, since a row of an approval must not overflow on any terminal.
package columns

import (
	"iter"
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

// Fill joins items with separator into rows of at most width, or into one row if width is 0.
// It never breaks an item, so one that is wider has a row to itself.
func Fill(items []string, separator string, width int) []string {
	var rows []string
	for i, item := range items {
		last := len(rows) - 1
		if i > 0 && (width == 0 || Width(rows[last]+separator+item) <= width) {
			rows[last] += separator + item
		} else {
			rows = append(rows, item)
		}
	}
	return rows
}

// Wrap is [Fill] for the words of a line.
func Wrap(line string, width int) []string {
	if width == 0 {
		return []string{line}
	}
	return Fill(strings.Split(line, " "), " ", width)
}

// Characters yields what a reader takes for single characters.
func Characters(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest, state := text, -1; rest != ""; {
			var character string
			character, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
			if !yield(character) {
				return
			}
		}
	}
}
