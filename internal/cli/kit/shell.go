package kit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// CommandLine returns a command to paste into a shell, under this one's config and the profile, if any.
func (a *App) CommandLine(command, profile string, args ...string) string {
	words := []string{"mcpbridge", command}
	if a.ConfigFile != "" {
		words = append(words, "--config", ShellWord(a.ConfigFile))
	}
	if profile != "" {
		words = append(words, "--profile", ShellWord(profile))
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = append(words, "--")
	}
	for _, arg := range args {
		words = append(words, ShellWord(arg))
	}
	return strings.Join(words, " ")
}

// ShellWord quotes text for sh, bash, zsh and fish. In fish a backslash can
// escape within single quotes, so one that would is put outside them.
func ShellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.,/:=@+", r)
	}
	if text != "" && text[0] != '=' && !strings.ContainsFunc(text, special) {
		return text
	}
	text, endsInBackslash := strings.CutSuffix(text, `\`)
	if endsInBackslash {
		return ShellWord(text) + `\\`
	}
	return "'" + strings.NewReplacer(`\\`, `'\\\\'`, `\'`, `'\\\''`, `'`, `'\''`).Replace(text) + "'"
}

// IsPrintable reports whether text can be copied from a screen as it is.
func IsPrintable(text string) bool { return safetext.Exact(text) == text }

// PrintableJSON returns compact JSON with an escape for each character that is not printable.
func PrintableJSON(compact []byte) string {
	var out strings.Builder
	for _, r := range string(compact) {
		if IsPrintable(string(r)) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
