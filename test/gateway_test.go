package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A quotingGateway refuses every request, and quotes its credentials in the error.
type quotingGateway struct {
	*httptest.Server
	seen chan string
}

func newQuotingGateway(t *testing.T) *quotingGateway {
	g := &quotingGateway{seen: make(chan string, 100)}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credentials := fmt.Sprint(r.Header["Authorization"], r.Header["X-Api-Key"], r.Header["X-Tenant"])
		g.seen <- credentials
		w.Header().Set("X-Request-Id", "gw_1")
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `{"message":"no entry for %s"}`, credentials)
	}))
	t.Cleanup(g.Close)
	return g
}

// check expects one request with the token and the header, and an error that shows neither.
func (g *quotingGateway) check(t *testing.T, shown string) {
	t.Helper()
	testkit.Contains(t, shown, "no entry for", "!secret-token", "!secret-tenant")
	if len(g.seen) != 1 {
		t.Fatalf("the gateway got %d requests, want 1", len(g.seen))
	}
	testkit.Equal(t, <-g.seen, "[Bearer secret-token] [] [secret-tenant]")
}

func (g *quotingGateway) shell(u *user) *user {
	return u.without("ANTHROPIC_API_KEY").with(
		"ANTHROPIC_BASE_URL="+g.URL,
		"ANTHROPIC_AUTH_TOKEN=secret-token",
		"ANTHROPIC_CUSTOM_HEADERS=X-Tenant: secret-tenant",
	)
}

func TestATokenAndHeadersServeCommandsAndTheSocket(t *testing.T) {
	t.Parallel()
	g := newQuotingGateway(t)
	plain := fakeUser(t, nil).without("ANTHROPIC_API_KEY")
	u := g.shell(plain)

	ask := u.start("ask", "go")
	ask.exits(1, "gw_1")
	g.check(t, ask.stderr.String())
	g.check(t, u.dial().call("run", `{"prompt":"go"}`))
	testkit.Contains(t, u.ok("doctor"), "ANTHROPIC_AUTH_TOKEN is set", "!secret-")
	testkit.Contains(t, u.ok("logs")+u.ok("call", "a__env"), "!secret-")

	other := plain.project("other", object{}, nil)
	testkit.Contains(t, other.dial().call("run", encode(object{"prompt": "go", "base_url": g.URL})), "no entry for")
	testkit.Equal(t, <-g.seen, "[] [] []")
	own := object{"prompt": "go", "base_url": g.URL, "auth_token": "secret-token", "headers": "X-Tenant: secret-tenant"}
	g.check(t, other.dial().call("run", encode(own)))
}

func TestATokenAndHeadersServeEveryRouteOfTheEndpoint(t *testing.T) {
	t.Parallel()
	g := newQuotingGateway(t)
	u := g.shell(fakeUser(t, nil))
	_, url := u.serve()
	token := strings.TrimSpace(u.ok("token"))
	const fields = `"model":"claude-sonnet-5-6","max_tokens":9,"messages":[{"role":"user","content":"go"}]`
	const toolset = `"tools":[{"type":"mcp_toolset","mcp_server_name":"a"}]`
	for name, c := range map[string]struct{ method, path, body string }{
		"the loop":         {"POST", "/v1/messages", "{" + fields + "," + toolset + "}"},
		"the pass-through": {"POST", "/v1/messages", "{" + fields + "}"},
		"counting tokens":  {"POST", "/v1/messages/count_tokens", "{" + fields + "," + toolset + "}"},
		"models":           {"GET", "/v1/models", ""},
	} {
		t.Run(name, func(t *testing.T) {
			body := strings.NewReader(c.body)
			request := testkit.Must(http.NewRequestWithContext(t.Context(), c.method, url+c.path, body))
			request.Header.Set("X-Api-Key", token)
			request.Header.Set("Anthropic-Version", "2023-06-01")
			request.Header.Set("X-Tenant", "the caller's")
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			g.check(t, string(testkit.Must(io.ReadAll(response.Body))))
		})
	}
}
