package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// commandLine returns a command to paste into a shell, under this one's config and the profile, if any.
func (a *app) commandLine(command, profile string, args ...string) string {
	words := []string{"mcpbridge", command}
	if a.configFile != "" {
		words = append(words, "--config", shellWord(a.configFile))
	}
	if profile != "" {
		words = append(words, "--profile", shellWord(profile))
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = append(words, "--")
	}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

// shellWord quotes text for sh, bash, zsh and fish. In fish a backslash can
// escape within single quotes, so one that would is put outside them.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.,/:=@+", r)
	}
	if text != "" && text[0] != '=' && !strings.ContainsFunc(text, special) {
		return text
	}
	text, endsInBackslash := strings.CutSuffix(text, `\`)
	if endsInBackslash {
		return shellWord(text) + `\\`
	}
	return "'" + strings.NewReplacer(`\\`, `'\\\\'`, `\'`, `'\\\''`, `'`, `'\''`).Replace(text) + "'"
}

// isPrintable reports whether text can be copied from a screen as it is.
func isPrintable(text string) bool { return safetext.Exact(text) == text }

// printableJSON returns compact JSON with an escape for each character that is not printable.
func printableJSON(compact []byte) string {
	var out strings.Builder
	for _, r := range string(compact) {
		if isPrintable(string(r)) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
