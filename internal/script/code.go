package script

import (
	"encoding/base64"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// These are compiled only in a child, so that no other start pays for them.
const (
	fence    = "(?:```+|~~~+)"
	fenceTag = `(?i:javascript|typescript|node|[mc]?js|ts)\b`
	comments = `\s*(?://.*\s*)*`

	// The statements that start a script's work:
	// main(), main().then(…), and (async () => {…})() with an indented body.
	plainCall   = `(?:await )?\w+\(\)`
	chainedCall = `(?m:^)\w+\(\)\.(?:then|catch)\([^;\n]*\)`
	inlineCall  = `(?m:^)\(async\b.*\{\r?\n(?:[ \t].*\n|\r?\n)*\}\)\(\)`
)

// plainCode takes off what models put around a script. Each line keeps its number.
func plainCode(code string) string {
	fenced := regexp.MustCompile(`(?s)^(\s*)` + fence + `[ \t]*(?:` + fenceTag + `)?(.*?)` + fence + `?\s*$`)
	code = fenced.ReplaceAllString(code, "$1$2")
	code = regexp.MustCompile(`^#!.*`).ReplaceAllString(code, "")
	code = regexp.MustCompile(`^(\s*)export default `).ReplaceAllString(code, "$1")
	// The result or the failure of such a last statement is what the writer is after.
	const call = `(?:` + plainCall + `|` + chainedCall + `|` + inlineCall + `)`
	lastCall := regexp.MustCompile(`([;}]\s*(?://.*\n\s*)*)(` + call + `;?` + comments + `)$`)
	return lastCall.ReplaceAllString(code, "${1}return $2")
}

// mayBeFunction reports whether the code may be a whole function, or a call of one, in place of a function's body.
func mayBeFunction(code string) bool {
	return regexp.MustCompile(`^\s*(?://.*\n\s*)*(\(|async\b|function\b)`).MatchString(code)
}

// hasLongDigits reports whether JSON may hold an integer that a JavaScript number cannot.
// Looking at each number doubles the time for parsing.
func hasLongDigits(data []byte) bool {
	const safeDigits = 15
	run := 0
	for _, b := range data {
		run++
		if b < '0' || b > '9' {
			run = 0
		}
		if run > safeDigits {
			return true
		}
	}
	return false
}

// convertBase64 is atob if its second argument is true, else btoa. For those, a character stands for a byte.
func convertBase64(args []any) (any, error) {
	text, _ := args[0].(string)
	if args[1] != true {
		data, err := charmap.ISO8859_1.NewEncoder().String(text)
		return base64.StdEncoding.EncodeToString([]byte(data)), err
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, err
	}
	return charmap.ISO8859_1.NewDecoder().String(string(data))
}
