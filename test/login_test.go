package test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A guarded server is an MCP server and its authorization server in one.
type guarded struct {
	*httptest.Server
	mcp http.Handler

	mu               sync.Mutex
	challenge, scope string
	generation       int
	expired          bool
}

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/.well-known/oauth-protected-resource":
		_, _ = fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%[1]q],"scopes_supported":["read"]}`, g.URL)
	case "/.well-known/oauth-authorization-server":
		_, _ = fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register"}`, g.URL)
	case "/register":
		_, _ = io.WriteString(w, `{"client_id":"c"}`)
	case "/authorize":
		g.challenge, g.scope = r.FormValue("code_challenge"), r.FormValue("scope")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c0de&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		if base64.RawURLEncoding.EncodeToString(proof[:]) != g.challenge && r.FormValue("refresh_token") != fmt.Sprint("refresh-", g.generation) {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		g.generation, g.expired = g.generation+1, false
		_, _ = fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"Bearer"}`, g.generation)
	case "/mcp", "/other":
		switch {
		case g.expired || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", g.generation):
			w.WriteHeader(http.StatusUnauthorized)
		case r.Header.Get("Mcp-Name") == "post" && g.scope != "read write":
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			g.mcp.ServeHTTP(w, r)
		}
	default:
		http.NotFound(w, r)
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	tools := server.NewMCPServer("docs", "1", server.WithToolCapabilities(false))
	for _, name := range []string{"get", "post"} {
		tools.AddTool(mcp.NewTool(name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("let in"), nil
		})
	}
	g := &guarded{mcp: server.NewStreamableHTTPServer(tools)}
	g.Server = httptest.NewServer(g)
	t.Cleanup(g.Close)
	u := newUser(t).with("BROWSER=true")
	u.configure(object{"docs": object{"url": g.URL + "/mcp"}, "other": object{"url": g.URL + "/other"}}, nil)
	u.start("tools").exits(0, "mcpbridge login docs")
	testkit.Contains(t, u.ok("status"), "needs-login", "mcpbridge login docs")

	login := func(headless bool) {
		p := u.prepare("mcpbridge", "login", "docs")
		stdin, paste, _ := os.Pipe()
		defer paste.Close()
		p.Stdin = stdin
		testkit.Equal(t, p.Start(), nil)
		address := regexp.MustCompile(`http://\S+/authorize\S+`)
		testkit.Eventually(t, "the address", func() bool { return address.MatchString(p.stderr.String()) })
		browser := http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
			if !headless {
				return nil
			}
			_, _ = fmt.Fprintln(paste, next.URL)
			return http.ErrUseLastResponse
		}}
		if response, err := browser.Do(testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, address.FindString(p.stderr.String()), nil))); err == nil {
			_ = response.Body.Close()
		}
		p.exits(0, "Signed in", "!access-")
	}
	login(false)
	testkit.Equal(t, u.ok("call", "docs__get"), "let in")
	u.start("call", "other__get").exits(1, "mcpbridge login other") // the token is for one URL

	g.mu.Lock()
	g.expired = true
	g.mu.Unlock()
	for _, p := range []*process{u.start("call", "docs__get"), u.start("call", "docs__get"), u.start("--no-daemon", "call", "docs__get")} {
		p.exits(0, "let in") // a refresh token is good once
	}
	u.start("call", "docs__post").exits(1, "not run", "more permissions (write)", "mcpbridge login docs")
	login(true)
	u.ok("call", "docs__post")
	u.ok("logout", "docs")
	u.start("call", "docs__get").exits(1, "mcpbridge login docs")
	u.stateLacks("access-", "refresh-")
	testkit.Equal(t, strings.Count(u.ok("status"), "needs-login"), 2)
}
