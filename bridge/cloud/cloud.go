// Package cloud reaches the Messages API on Amazon Bedrock, Google's Vertex AI and Microsoft Foundry.
//
// Start with [Credentials]. The Anthropic SDK's packages for these read the process's environment, which
// in a daemon is not the caller's. This one uses the libraries beneath them, and only the variables that it is given.
package cloud

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Anthropic is the provider that needs no cloud.
const Anthropic = "anthropic"

// Providers returns every provider's name.
func Providers() []string { return []string{Anthropic, "bedrock", "vertex", "foundry"} }

var openers = map[string]func(variables) (*account, error){
	"bedrock": openBedrock,
	"vertex":  openVertex,
	"foundry": openFoundry,
}

// Check refuses a name that is not one of [Providers], or empty.
func Check(provider string) error {
	if IsCloud(provider) && openers[provider] == nil {
		return fmt.Errorf("there is no provider %q; choose one of %s", provider, strings.Join(Providers(), ", "))
	}
	return nil
}

// IsCloud reports whether a provider is named, and is not [Anthropic].
func IsCloud(provider string) bool { return provider != "" && provider != Anthropic }

// Credentials returns those for "bedrock", "vertex" or "foundry", from that provider's usual variables
// and the files that they lead to. It sends nothing.
func Credentials(provider string, env map[string]string) (claude.Credentials, error) {
	open := openers[provider]
	if open == nil {
		return claude.Credentials{}, fmt.Errorf("%q is not a cloud provider; choose bedrock, vertex or foundry", provider)
	}
	a, err := open(readVariables(env))
	if err != nil {
		return claude.Credentials{}, err
	}
	a.name = provider
	baseName := "ANTHROPIC_" + strings.ToUpper(provider) + "_BASE_URL"
	for _, name := range append([]string{baseName}, a.baseNames...) {
		if given := variables(env).first(name); given != "" {
			baseName, a.base = name, given
			break
		}
	}
	u, err := url.Parse(a.base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return claude.Credentials{}, fmt.Errorf("%s is not an http or https URL; correct it, or unset it", baseName)
	}
	credentials := claude.Credentials{Provider: a, BaseURL: a.base}
	a.query = u.RawQuery
	u.RawQuery, u.ForceQuery, u.Fragment = "", false, ""
	a.base = strings.TrimRight(u.String(), "/")
	return credentials, nil
}

// variables are a caller's.
type variables map[string]string

// first returns the first value that any of names has.
func (v variables) first(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(v[name]); value != "" {
			return value
		}
	}
	return ""
}

// pathNames are the variables that hold paths.
var pathNames = []string{
	"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
	"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR",
}

// readVariables makes paths absolute by the caller's home and directory, which are not this process's.
func readVariables(env map[string]string) variables {
	v := variables(maps.Clone(env))
	for _, name := range pathNames {
		if rest, found := strings.CutPrefix(v[name], "~/"); found && v["HOME"] != "" {
			v[name] = filepath.Join(v["HOME"], rest)
		}
		if v[name] != "" && !filepath.IsAbs(v[name]) {
			v[name] = filepath.Join("/", v["PWD"], v[name])
		}
	}
	return v
}

// file returns the path in a variable, or else the usual one in the home folder, or else "".
func (v variables) file(name, atHome string) string {
	if v[name] != "" || v["HOME"] == "" {
		return v[name]
	}
	return filepath.Join(v["HOME"], atHome)
}

// A sender puts a request on the wire, by the caller's proxy settings.
type sender = func(*http.Request) (*http.Response, error)

// A call is a request of the Messages API, on its way to becoming a provider's.
type call struct {
	url      string // at first the base URL
	header   http.Header
	fields   rawjson.Object
	counting bool // of tokens
}

// versionInBody moves the API's version there, unless the body has one, as the SDK does.
// The clouds have names of their own for the one of 2023.
func (c *call) versionInBody(nameOf2023 string) {
	version := c.header.Get("Anthropic-Version")
	if version == "" || version == "2023-06-01" {
		version = nameOf2023
	}
	c.header.Del("Anthropic-Version")
	if c.fields.Get("anthropic_version") == nil {
		c.fields.Set("anthropic_version", rawjson.String(version))
	}
}

// An account is one caller's at one provider. It implements [claude.Provider].
type account struct {
	name, base string
	// baseNames are the provider's own variables for a base URL, and query is that URL's.
	baseNames []string
	query     string
	login
	// address gives a call the provider's URL and body.
	address func(*call)
	// authorize has a request show a grant.
	authorize func(r *http.Request, body []byte, g *grant) error
	// adapt, if set, gives a successful answer the API's shape.
	adapt func(*call, *http.Response) error

	used atomic.Pointer[grant]
}

func (a *account) Name() string   { return a.name }
func (a *account) Source() string { return a.source }

func (a *account) Secrets() []string {
	g := cmp.Or(a.used.Load(), &grant{})
	return append([]string{g.token, g.SecretAccessKey, g.SessionToken}, a.secrets...)
}

func (a *account) Send(r *http.Request, send sender) (*http.Response, error) {
	c, err := a.read(r)
	if err != nil {
		return nil, err
	}
	g, err := a.grant(r.Context(), send)
	if err != nil {
		return nil, err
	}
	a.used.Store(g)
	a.address(c)
	body := c.fields.JSON()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = a.query
	request.Header.Set("Content-Type", "application/json")
	if err := a.authorize(request, body, g); err != nil {
		return nil, err
	}
	for name, values := range c.header { // unsigned, since a proxy may add to them
		if name == "Via" || name == "User-Agent" || strings.HasPrefix(name, "Anthropic-") {
			request.Header[name] = values
		}
	}
	response, err := send(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		a.forget() // the user may sign in again
	case response.StatusCode == http.StatusOK && a.adapt != nil:
		return response, a.adapt(c, response)
	}
	return response, nil
}

// read refuses a request that no cloud serves.
func (a *account) read(r *http.Request) (*call, error) {
	counting := strings.HasSuffix(r.URL.Path, "/v1/messages/count_tokens")
	if r.Method != http.MethodPost || !counting && !strings.HasSuffix(r.URL.Path, "/v1/messages") {
		return nil, &claude.Error{Status: http.StatusNotFound, Message: "the provider " + a.name +
			" serves only POST /v1/messages and /v1/messages/count_tokens; its console lists its models"}
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	c := &call{url: a.base, header: r.Header.Clone(), counting: counting}
	if rawjson.CheckSyntax(body) == nil {
		c.fields = rawjson.Parse(body)
	}
	if strings.Trim(c.fields.Text("model"), ".") == "" { // it becomes a segment of the path
		return nil, &claude.Error{Status: http.StatusBadRequest, Message: `the request must be JSON with a "model"`}
	}
	return c, nil
}

func showToken(r *http.Request, _ []byte, g *grant) error {
	r.Header.Set("Authorization", "Bearer "+g.token)
	return nil
}
