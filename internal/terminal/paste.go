package terminal

import "strings"

// PastedAt stands in a line for an @ that was not typed. As a character of the line it follows
// every edit, and comes back with Up. Unicode keeps it for a program's own use.
const PastedAt = "\uFDD0"

// MarkPasted marks each @ of a text that was not typed.
func MarkPasted(text string) string { return strings.ReplaceAll(text, "@", PastedAt) }

// Unmark returns a line as the user sees it.
func Unmark(line string) string { return strings.ReplaceAll(line, PastedAt, "@") }
