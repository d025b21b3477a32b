package claude

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// DefaultURL is Anthropic's API.
const DefaultURL = "https://api.anthropic.com"

// Credentials are secrets, and the only URL that they may be sent to.
type Credentials struct {
	Key string `json:"key,omitzero"`
	// AuthToken is a bearer token. With a Key too, it is for a gateway, and the Key for Anthropic's own URL.
	AuthToken string `json:"authToken,omitzero"`
	// Headers go with every request. Each line is "Name: value", as in ANTHROPIC_CUSTOM_HEADERS.
	Headers string `json:"headers,omitzero"`
	BaseURL string `json:"baseUrl,omitzero"`
	// Provider, if set, authorizes and addresses the requests. Package cloud makes such Credentials.
	Provider Provider `json:"-"`
}

// A Provider serves the Messages API in a form of its own, as a cloud does.
type Provider interface {
	Name() string
	// Source names the setting that authorizes requests, for a message.
	Source() string
	// Secrets returns what must not be shown of the requests so far.
	Secrets() []string
	// Send has next send a request of the Messages API in the provider's form, and answers in the API's.
	// An [*Error] is its own refusal.
	Send(r *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error)
}

// ErrNoKey is in the chain of the error for credentials without a key or a token.
var ErrNoKey = errors.New("no API key")

func keyName() string     { return advice.Pick("ANTHROPIC_API_KEY", "Credentials.Key") }
func tokenName() string   { return advice.Pick("ANTHROPIC_AUTH_TOKEN", "Credentials.AuthToken") }
func headersName() string { return advice.Pick("ANTHROPIC_CUSTOM_HEADERS", "Credentials.Headers") }
func baseURLName() string { return advice.Pick("ANTHROPIC_BASE_URL", "Credentials.BaseURL") }

// urlName names the setting that the base URL is from.
func (c Credentials) urlName() string {
	if c.Provider != nil {
		return "ANTHROPIC_" + strings.ToUpper(c.Provider.Name()) + "_BASE_URL"
	}
	return baseURLName()
}

// URL returns the base URL, or the default. It lacks any last "/v1", with which every request's path begins.
func (c Credentials) URL() (*url.URL, error) {
	u, err := url.Parse(cmp.Or(strings.TrimSpace(c.BaseURL), DefaultURL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an http or https URL; correct it, or unset it to use %s",
			baseURLName(), DefaultURL)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	u.RawPath = strings.TrimSuffix(strings.TrimRight(u.RawPath, "/"), "/v1")
	return u, nil
}

// HasKey reports whether there is a key, a token, or a custom header that holds one.
func (c Credentials) HasKey() bool { return c.Source() != "" }

// Source names the setting that authorizes requests, for a message. It is "" if none does.
func (c Credentials) Source() string {
	custom := c.customHeader()
	switch {
	case c.Provider != nil:
		return c.Provider.Source()
	case custom.Get("Authorization") != "":
		return headersName()
	case c.key() != "":
		return keyName()
	case strings.TrimSpace(c.AuthToken) != "":
		return tokenName()
	case custom.Get("X-Api-Key") != "":
		return headersName()
	}
	return ""
}

// key returns the Key, unless it would go to a gateway that has a token of its own.
func (c Credentials) key() string {
	if strings.TrimSpace(c.AuthToken) != "" && !c.sameURL(Credentials{}) {
		return ""
	}
	return strings.TrimSpace(c.Key)
}

// Or returns c if it has a key, and otherwise those of lender, unless that would
// take a secret of either to another URL than it came with.
func (c Credentials) Or(lender Credentials) Credentials {
	switch {
	case c.HasKey():
		return c
	case c.BaseURL == "" && c.Headers == "":
		return lender
	case !c.sameURL(lender):
		return c
	}
	lender.Headers = strings.TrimSpace(lender.Headers + "\n" + c.Headers)
	return lender
}

func (c Credentials) sameURL(other Credentials) bool {
	ours, err := c.URL()
	if err != nil {
		return false
	}
	theirs, err := other.URL()
	return err == nil && ours.String() == theirs.String()
}

// customHeader reads Headers as the SDKs do: a line without a colon is skipped, and a name's last line counts.
func (c Credentials) customHeader() http.Header {
	header := make(http.Header)
	for line := range strings.Lines(c.Headers) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return header
}

// check refuses what cannot go in a header. Its errors quote nothing, since a mistyped name may be a secret.
func (c Credentials) check() error {
	secret, name := c.key(), keyName()
	if secret == "" {
		secret, name = strings.TrimSpace(c.AuthToken), tokenName()
	}
	if strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New(name + " holds a space or a special character; copy it again")
	}
	for name, values := range c.customHeader() {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
			return errors.New(headersName() + ` holds a line that is not a header; write each as "Name: value"`)
		}
	}
	return nil
}

// keyOptions give the SDK the key, or else the token.
func (c Credentials) keyOptions() []option.RequestOption {
	if key := c.key(); key != "" {
		return []option.RequestOption{option.WithAPIKey(key)}
	}
	if token := strings.TrimSpace(c.AuthToken); token != "" {
		return []option.RequestOption{option.WithAuthToken(token)}
	}
	return nil
}

// Hide masks the secrets in a text from the API, which may be JSON.
func (c Credentials) Hide(text string) string {
	for _, secret := range c.secrets() {
		quoted := rawjson.String(secret)
		escaped := string(quoted[1 : len(quoted)-1])
		for _, form := range []string{secret, escaped, strings.ReplaceAll(escaped, "/", `\/`)} {
			text = strings.ReplaceAll(text, form, "[hidden]")
		}
	}
	return text
}

// secrets returns the longest first, and none so short that masking it would garble ordinary words.
func (c Credentials) secrets() []string {
	const shortestKey, shortestValue = 4, 8
	var secrets []string
	add := func(secret string, shortest int) {
		if len(secret) >= shortest {
			secrets = append(secrets, secret)
		}
	}
	add(strings.TrimSpace(c.Key), shortestKey)
	add(strings.TrimSpace(c.AuthToken), shortestKey)
	if c.Provider != nil {
		for _, secret := range c.Provider.Secrets() {
			add(secret, shortestKey)
		}
	}
	if base, err := c.URL(); err == nil {
		password, _ := base.User.Password()
		add(password, shortestKey)
		add(base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)), shortestValue) // as Basic sends it
		for _, values := range base.Query() {
			add(values[0], shortestValue)
			add(url.QueryEscape(values[0]), shortestValue)
		}
	}
	for name, values := range c.customHeader() {
		if name == betaHeader || name == "Anthropic-Version" { // public, and an error about them needs their value
			continue
		}
		shortest := shortestValue
		if strings.Contains(name, "Key") || strings.Contains(name, "Token") || strings.Contains(name, "Auth") {
			shortest = shortestKey
		}
		add(values[0], shortest)
		if _, afterScheme, ok := strings.Cut(values[0], " "); ok {
			add(afterScheme, shortest)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}
