package config

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

var (
	// A reference with a default is not plain, as that may be the secret.
	plainReference = lazyRegexp(`\$\{[\w:]+(:-)?\}`)
	// A key with no name beside it, as in a URL's path, is a UUID or has a long run of letters and digits.
	maybeKey = lazyRegexp(`[\w-]*([[:alnum:]]{16}|[[:xdigit:]]{4}-[[:xdigit:]]{12})[\w-]*`)
)

// masked returns the entry without its secrets, and a function that takes those out of other text.
// References to variables stay.
func (e Entry) masked() (Entry, func(string) string) {
	const longEnough = 8 // as in logs
	literal := func(text string) string { return plainReference().ReplaceAllString(text, "") }
	e = e.clone()
	written := mcpclient.Config{HeadersHelper: e.HeadersHelper, Credentials: []string{literal(e.OAuth.ClientSecret)}}
	for _, word := range append([]string{e.Command, e.URL}, e.Args...) {
		written.Args = append(written.Args, literal(word))
	}
	for _, table := range []map[string]string{e.Env, e.Headers} {
		for name, value := range table {
			text := strings.TrimPrefix(literal(value), "Bearer ")
			isPath := strings.HasPrefix(text, "./") || exists(WithHome(text))
			if text != "" && !isPath && (safetext.SecretName(name) || len(text) >= longEnough) {
				table[name] = safetext.Hidden
			}
			if !isPath && safetext.CredentialName(name) {
				written.Credentials = append(written.Credentials, text)
			}
		}
	}
	hideNamed := written.Masker()
	hide := func(text string) string {
		if text = hideNamed(text); exists(text) {
			return text
		}
		return maybeKey().ReplaceAllStringFunc(text, func(word string) string {
			if !strings.ContainsAny(word, "0123456789") {
				return word
			}
			return safetext.Hidden
		})
	}
	e.EachText(func(text *string, _ int) { *text = hide(*text) })
	e.HeadersHelper = hide(e.HeadersHelper)
	return e, hide
}
