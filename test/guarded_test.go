package test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// A guarded server is an MCP server and its authorization server in one. Its
// tools get and post answer with the caller's account, and post needs the scope write.
type guarded struct {
	*httptest.Server
	tools http.Handler

	mu        sync.Mutex
	challenge string
	consented grant
	issued    int
	access    map[string]grant
	refresh   map[string]grant // each is good once
	tokenDown bool
}

type grant struct{ account, scope string }

func newGuarded(t *testing.T) *guarded {
	tools := server.NewMCPServer("docs", "1", server.WithToolCapabilities(false))
	whoAmI := func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(request.Header.Get("Account")), nil
	}
	tools.AddTool(mcp.NewTool("get"), whoAmI)
	tools.AddTool(mcp.NewTool("post"), whoAmI)
	g := &guarded{
		tools:   server.NewStreamableHTTPServer(tools),
		access:  make(map[string]grant),
		refresh: make(map[string]grant),
	}
	g.change(func() { g.Server = httptest.NewServer(g) }) // the handler reads its URL
	t.Cleanup(g.Close)
	return g
}

func (g *guarded) entry() object { return object{"url": g.URL + "/mcp"} }

func (g *guarded) change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *guarded) expireTokens() { g.change(func() { clear(g.access) }) }

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	answer := func(value object) { _ = json.NewEncoder(w).Encode(value) }
	switch r.URL.Path {
	case "/.well-known/oauth-protected-resource":
		answer(object{"resource": g.URL, "authorization_servers": []any{g.URL}, "scopes_supported": []any{"read"}})
	case "/.well-known/oauth-authorization-server":
		answer(object{
			"issuer":                           g.URL,
			"authorization_endpoint":           g.URL + "/authorize",
			"token_endpoint":                   g.URL + "/token",
			"registration_endpoint":            g.URL + "/register",
			"code_challenge_methods_supported": []string{"S256"},
		})
	case "/register":
		answer(object{"client_id": "c"})
	case "/authorize":
		g.challenge = r.FormValue("code_challenge")
		g.consented = grant{account: r.FormValue("account"), scope: r.FormValue("scope")}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c0de&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		status, value := g.redeem(r)
		w.WriteHeader(status)
		answer(value)
	case "/mcp", "/other":
		g.serveTools(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (g *guarded) redeem(r *http.Request) (int, object) {
	if g.tokenDown {
		return http.StatusBadGateway, object{"message": "no upstream"}
	}
	granted, good := g.refresh[r.FormValue("refresh_token")]
	delete(g.refresh, r.FormValue("refresh_token"))
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	if base64.RawURLEncoding.EncodeToString(proof[:]) == g.challenge {
		granted, good = g.consented, true
	}
	if !good {
		return http.StatusBadRequest, object{"error": "invalid_grant"}
	}
	return http.StatusOK, g.issue(granted)
}

func (g *guarded) issue(granted grant) object {
	g.issued++
	access := fmt.Sprint("access-", g.issued)
	refresh := fmt.Sprint("refresh-", g.issued)
	g.access[access] = granted
	g.refresh[refresh] = granted
	return object{"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
}

func (g *guarded) serveTools(w http.ResponseWriter, r *http.Request) {
	granted, good := g.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	switch {
	case !good:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Header.Get("Mcp-Name") == "post" && granted.scope != "read write":
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		r.Header.Set("Account", granted.account)
		g.tools.ServeHTTP(w, r)
	}
}
