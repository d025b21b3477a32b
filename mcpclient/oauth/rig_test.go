package oauth_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource/mcp"
	serverPath   = "/.well-known/oauth-authorization-server"
)

// memory is a Store.
type memory struct {
	mu      sync.Mutex
	signIns map[string]oauth.SignIn
}

func (m *memory) Load(key string) (oauth.SignIn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.signIns[key], nil
}

func (m *memory) Update(key string, change func(*oauth.SignIn) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	signIn := m.signIns[key]
	if err := change(&signIn); err != nil {
		return err
	}
	m.signIns[key] = signIn
	return nil
}

// A rig is an MCP server with its authorization server, and a client of them.
type rig struct {
	*oauth.Client
	t      *testing.T
	origin string

	mu         sync.Mutex
	routes     map[string]http.HandlerFunc
	paths      []string              // as requested, with the query
	forms      map[string]url.Values // the last for each path
	bodies     map[string]string
	generation int    // of the only tokens that are good
	revoked    bool   // is the access token
	callback   string // is added to the redirect's query
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, forms: make(map[string]url.Values), bodies: make(map[string]string), callback: "code=the-code"}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.origin = server.URL
	r.Client = &oauth.Client{
		Server: "docs",
		URL:    server.URL + "/mcp",
		Store:  &memory{signIns: make(map[string]oauth.SignIn)},
	}
	r.routes = map[string]http.HandlerFunc{"/mcp": r.serveMCP, "/authorize": r.authorize, "/token": r.issue}
	r.answer(resourcePath, 200, `{"resource":"ORIGIN/mcp","authorization_servers":["ORIGIN"]}`)
	r.answer(serverPath, 200, metadata("ORIGIN", pkce))
	r.answer("/register", 201, `{"client_id":"registered"}`)
	return r
}

const pkce = `"code_challenge_methods_supported":["S256"]`

func metadata(issuer string, fields ...string) string {
	fields = append(fields, `"issuer":"`+issuer+`"`, `"authorization_endpoint":"ORIGIN/authorize"`,
		`"token_endpoint":"ORIGIN/token"`, `"registration_endpoint":"ORIGIN/register"`)
	return "{" + strings.Join(fields, ",") + "}"
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = request.ParseForm()
	body, _ := io.ReadAll(request.Body)
	r.paths = append(r.paths, request.URL.RequestURI())
	r.forms[request.URL.Path] = request.Form
	r.bodies[request.URL.Path] = string(body)
	if route := r.routes[request.URL.Path]; route != nil {
		route(w, request)
		return
	}
	http.NotFound(w, request)
}

func (r *rig) serveMCP(w http.ResponseWriter, request *http.Request) {
	if r.revoked || request.Header.Get("Authorization") != fmt.Sprint("Bearer access-", r.generation) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	_, _ = fmt.Fprint(w, "access-", r.generation)
}

func (r *rig) authorize(w http.ResponseWriter, request *http.Request) {
	if request.FormValue("redirect_uri") == "" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	back := request.FormValue("redirect_uri") + "?state=" + request.FormValue("state") + "&" + r.callback
	http.Redirect(w, request, back, http.StatusFound)
}

func (r *rig) issue(w http.ResponseWriter, request *http.Request) {
	given := request.FormValue("refresh_token")
	if given != "" && given != fmt.Sprint("refresh-", r.generation) {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	r.generation++
	r.revoked = false
	_, _ = fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d"}`, r.generation)
}

func (r *rig) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// route replaces what serves a path, until undo is called.
func (r *rig) route(path string, handler http.HandlerFunc) (undo func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := maps.Clone(r.routes)
	r.routes[path] = handler
	return func() { r.change(func() { r.routes = before }) }
}

// answer gives a path a fixed answer, in which ORIGIN stands for the rig's.
func (r *rig) answer(path string, status int, body string, challenges ...string) (undo func()) {
	return r.route(path, func(w http.ResponseWriter, _ *http.Request) {
		for _, challenge := range challenges {
			w.Header().Add("WWW-Authenticate", strings.ReplaceAll(challenge, "ORIGIN", r.origin))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "ORIGIN", r.origin))
	})
}

func (r *rig) revoke() { r.change(func() { r.revoked = true }) }

// sent returns a parameter of the last request to path.
func (r *rig) sent(path, name string) (value string) {
	r.change(func() { value = r.forms[path].Get(name) })
	return value
}

func (r *rig) registered(field string) (value string) {
	r.change(func() { value = string(rawjson.Get([]byte(r.bodies["/register"]), field)) })
	return value
}

func (r *rig) requests() (all string) {
	r.change(func() { all = strings.Join(r.paths, "\n") + "\n" })
	return all
}

func (r *rig) stored() oauth.SignIn { return testkit.Must(r.Store.Load(r.Key())) }

func (r *rig) browse(address string) {
	request := testkit.Must(http.NewRequestWithContext(r.t.Context(), http.MethodGet, address, nil))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	_ = response.Body.Close()
}

func (r *rig) login() error { return r.Login(r.t.Context(), r.browse, nil) }

func (r *rig) mustLogin() {
	r.t.Helper()
	if err := r.login(); err != nil {
		r.t.Fatal(err)
	}
}

// RoundTrip is the base of every call. Only the MCP server may be reached through it.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	testkit.Equal(r.t, request.URL.String(), r.URL)
	return http.DefaultTransport.RoundTrip(request)
}

// call returns the MCP server's answer. Each of headers is given a value.
func (r *rig) call(headers ...string) (string, error) {
	request := testkit.Must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL, strings.NewReader("{}")))
	for _, name := range headers {
		request.Header.Set(name, "value")
	}
	response, err := r.Send(r, request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (r *rig) callsWith(token string) {
	r.t.Helper()
	got, err := r.call()
	testkit.Equal(r.t, err, nil)
	testkit.Equal(r.t, got, token)
}

// callFails returns the error of a call, which must be an E.
func callFails[E error](r *rig, headers ...string) error {
	r.t.Helper()
	_, err := r.call(headers...)
	if _, ok := errors.AsType[E](err); !ok {
		r.t.Fatalf("got the error %v, want a %T", err, *new(E))
	}
	return err
}
