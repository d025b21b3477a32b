package mask

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A secretList has the longest first.
type secretList []secret

// replace finds all the secrets before it hides any, so that none is looked for in a mask.
func (l secretList) replace(text string) string {
	type match struct {
		start, end int
		shown      string
	}
	var matches []match
	data := []byte(text)
	for _, s := range l.suspects(data) {
		for _, at := range s.pattern().FindAllIndex(data, -1) {
			matches = append(matches, match{at[0], at[1], s.shown})
		}
	}
	if matches == nil {
		return text
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	var out strings.Builder
	copied := 0
	for _, m := range matches {
		if m.start >= copied {
			out.WriteString(text[copied:m.start] + m.shown)
		}
		copied = max(copied, m.end)
	}
	return out.String() + text[copied:]
}

func (l secretList) suspects(data []byte) (found secretList) {
	for _, s := range l {
		if s.mayBeIn(data) {
			found = append(found, s)
		}
	}
	return found
}

// protocolWords hold a result together, whatever short password is a part of them.
var protocolWords = strings.Fields(`content structuredContent isError type text image audio data mimeType
	resource resource_link uri name blob`)

func (l secretList) replaceJSON(data []byte) []byte {
	l = l.suspects(data)
	if l == nil {
		return data
	}
	return rawjson.MapStrings(data, func(key, text string) string {
		if key == "blob" || key == "data" {
			if file, err := base64.StdEncoding.DecodeString(text); err == nil {
				return l.replaceInFile(text, file)
			}
		}
		if slices.Contains(protocolWords, text) {
			return text
		}
		return l.replace(text)
	})
}

// replaceInFile keeps an encoded file readable, and leaves an image or a sound whole.
func (l secretList) replaceInFile(encoded string, file []byte) string {
	const smallestMedia = 256
	if utf8.Valid(file) {
		if clean := l.replace(string(file)); clean != string(file) {
			return base64.StdEncoding.EncodeToString([]byte(clean))
		}
	} else if len(file) > smallestMedia {
		return encoded
	}
	return l.replace(encoded) // it may be a key that only looks like a file
}
