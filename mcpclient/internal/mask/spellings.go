package mask

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

// A secret is one value in all its spellings: as it is, escaped any number of times, and in base64.
type secret struct {
	shown string
	// Every spelling holds one of the anchors, so a plain search rules most texts out.
	anchors [][]byte
	pattern func() *regexp.Regexp
}

func newSecret(value, shown string, r rank) secret {
	forms := []string{value}
	if r > possible {
		forms = append(forms, inBase64(value)...)
	}
	s := secret{shown: shown}
	for _, form := range forms {
		longest := ""
		for run := range strings.FieldsFuncSeq(form, mayBeEscaped) {
			if len(run) > len(longest) {
				longest = run
			}
		}
		s.anchors = append(s.anchors, []byte(longest))
	}
	s.pattern = sync.OnceValue(func() *regexp.Regexp {
		patterns := []string{spellings(value)}
		for _, form := range forms[1:] {
			urlSafe := strings.NewReplacer("+", "-", "/", "_").Replace(form)
			patterns = append(patterns, spellings(form), urlSafe)
		}
		pattern := regexp.MustCompile(strings.Join(patterns, "|"))
		pattern.Longest()
		return pattern
	})
	return s
}

// inBase64 returns the characters that value alone decides, for each place that it can have in a longer text.
func inBase64(value string) []string {
	var forms []string
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		forms = append(forms, encoded[(before*8+5)/6:(before+len(value))*8/6])
	}
	return forms
}

func mayBeEscaped(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

var shortEscapes = map[rune]string{'\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`, ' ': `|\+`}

// spellings returns a pattern for text as JSON, a program's literal, a URL or HTML may have it.
func spellings(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if !mayBeEscaped(r) {
			pattern.WriteRune(r)
			continue
		}
		fmt.Fprintf(&pattern, `(?:\\*\x{%x}%s|&#?\w+;|(?i:`, r, shortEscapes[r])
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&pattern, `(?:%%(?:25)*|\\+x)%02x`, b)
		}
		pattern.WriteByte('|')
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&pattern, `\\+u%04x`, unit)
		}
		pattern.WriteString("))")
	}
	return pattern.String()
}

func (s secret) mayBeIn(text []byte) bool {
	return slices.ContainsFunc(s.anchors, func(anchor []byte) bool { return bytes.Contains(text, anchor) })
}
