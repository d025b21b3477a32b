package oauth

import (
	"cmp"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	hidden       = "[hidden]"
	longestWords = 500 // characters of a server's text in one error
)

var (
	markup = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^>]*>`)
	})
	// secretField finds the tokens of a reply that was not taken, in JSON or in a form.
	secretField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:token|secret)(?:"\s*:\s*"|=))[^"&\s]+`)
	})
)

// secrets are the values that a server may echo, and that no error may show.
type secrets []string

func (s secrets) hide(text string) string {
	const shortest = 4 // hiding less would only garble words
	for _, secret := range s {
		if len(secret) < shortest {
			continue
		}
		inJSON := strings.ReplaceAll(secret, "/", `\/`)
		for _, spelling := range []string{secret, url.QueryEscape(secret), inJSON} {
			text = strings.ReplaceAll(text, spelling, hidden)
		}
	}
	return text
}

// plain returns a server's text as one short line without secrets.
func (s secrets) plain(text string) string {
	text = secretField().ReplaceAllString(s.hide(text), "${1}"+hidden)
	return safetext.Cut(safetext.Line(text), longestWords)
}

// wordsOf returns what the body of a refusal says, be it JSON, HTML or text.
func wordsOf(body []byte) string {
	text := strings.TrimSpace(string(body))
	if strings.HasPrefix(text, "<") {
		return html.UnescapeString(markup().ReplaceAllString(text, " "))
	}
	if rawjson.Check(body) != nil {
		return text
	}
	description := cmp.Or(
		rawjson.Text(body, "error_description"),
		rawjson.Text(body, "error", "message"),
		rawjson.Text(body, "message"),
		rawjson.Text(body, "detail"),
	)
	if description == "" && len(rawjson.Parse(body)) > 1 {
		return text // the reason may be under any name
	}
	return cmp.Or(joinWords(rawjson.Text(body, "error"), description), text)
}

// joinWords leaves out a part that is empty, or that the other holds.
func joinWords(first, second string) string {
	switch {
	case strings.Contains(second, first):
		return second
	case strings.Contains(first, second):
		return first
	}
	return first + ": " + second
}

func describe(status int, words string) string {
	return joinWords(fmt.Sprintf("HTTP %d", status), words)
}
