package oauth_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

func TestASignInBelongsToItsEntry(t *testing.T) {
	entry := oauth.Client{Server: "work", URL: "https://example.com/mcp"}
	entry.Settings.Scopes = []string{"read", "write"}
	for name, test := range map[string]struct {
		change func(*oauth.Client)
		shares bool
	}{
		"another name":      {func(c *oauth.Client) { c.Server = "home" }, false},
		"another URL":       {func(c *oauth.Client) { c.URL += "2" }, false},
		"another client":    {func(c *oauth.Client) { c.Settings.ClientID = "id" }, false},
		"fewer scopes":      {func(c *oauth.Client) { c.Settings.Scopes = []string{"read"} }, false},
		"scopes in a line":  {func(c *oauth.Client) { c.Settings.Scopes = []string{"write read"} }, true},
		"a replaced secret": {func(c *oauth.Client) { c.Settings.ClientSecret = "new" }, true},
		"another port":      {func(c *oauth.Client) { c.Settings.CallbackPort = 8765 }, true},
	} {
		t.Run(name, func(t *testing.T) {
			other := entry
			test.change(&other)
			testkit.Equal(t, other.Key() == entry.Key(), test.shares)
		})
	}
}

func TestARefreshTokenIsUsedOnce(t *testing.T) {
	r := newRig(t)
	r.mustLogin()
	r.revoke()
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { r.callsWith("access-2") })
	}
	calls.Wait()
	testkit.Equal(t, strings.Count(r.requests(), "/token\n"), 2)
	testkit.Equal(t, r.sent("/token", "resource"), r.URL)
}

func TestAPassingFailureKeepsTheSignIn(t *testing.T) {
	for name, test := range map[string]struct {
		path       string
		status     int
		body, want string
	}{
		"a gateway's page":       {"/token", 502, "<html><h1>Bad &amp; slow</h1></html>", "HTTP 502: Bad & slow;"},
		"a limit":                {"/token", 429, `{"error":"slow_down"}`, "slow_down"},
		"a 500 with a code":      {"/token", 500, `{"error":"invalid_grant"}`, "HTTP 500"},
		"no access token":        {"/token", 200, `{"refresh_token":"refresh-9"}`, "no access_token"},
		"a 200 with an error":    {"/token", 200, `{"error":"temporarily_unavailable"}`, "temporarily_unavailable"},
		"no resource metadata":   {resourcePath, 503, "back soon", "back soon"},
		"no metadata of its own": {serverPath, 502, "no upstream", "no upstream"},
		"an echo of the token":   {"/token", 503, "cannot look up refresh-1", "cannot look up [hidden]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mustLogin()
			r.revoke()
			undo := r.answer(test.path, test.status, test.body)
			testkit.Fails(t, callFails[*oauth.RefreshError](r), test.want, "try again", "!needs a sign-in", "!refresh-")
			undo()
			r.callsWith("access-2")
		})
	}
	t.Run("a cut connection", func(t *testing.T) {
		r := newRig(t)
		r.mustLogin()
		r.revoke()
		undo := r.route("/token", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		testkit.Fails(t, callFails[*oauth.RefreshError](r), "/token did not answer", "!Login")
		undo()
		r.callsWith("access-2")
	})
	t.Run("missing metadata is no move to another authorization server", func(t *testing.T) {
		r := newRig(t)
		r.answer(resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/tenant"]}`)
		r.answer(serverPath+"/tenant", 200, metadata("ORIGIN/tenant", pkce))
		r.mustLogin()
		r.revoke()
		undo := r.answer(resourcePath, 404, "")
		testkit.Fails(t, callFails[*oauth.RefreshError](r), "metadata is missing")
		undo()
		r.callsWith("access-2")
	})
}

func TestARefusalEndsTheSignIn(t *testing.T) {
	for _, status := range []int{200, 400, 401} {
		r := newRig(t)
		r.mustLogin()
		r.revoke()
		r.answer("/token", status, `{"error":"invalid_grant","error_description":"refresh-1 was revoked"}`)
		for range 2 {
			testkit.Fails(t, callFails[*oauth.LoginError](r), "needs a sign-in", "invalid_grant: [hidden] was revoked")
		}
		testkit.Equal(t, strings.Count(r.requests(), "/token\n"), 2) // the login, and one refresh
	}
}

func TestAnEarlyRefresh(t *testing.T) {
	nearlyExpired := func(t *testing.T) *rig {
		r := newRig(t)
		r.mustLogin()
		token := r.stored().Token
		token.ExpiresIn = 3600
		token.ExpiresAt = time.Now().Add(50 * time.Second)
		return r
	}
	t.Run("replaces the token", func(t *testing.T) { nearlyExpired(t).callsWith("access-2") })
	for name, status := range map[string]int{"fails": 502, "is refused": 400} {
		t.Run(name+" and the token is used", func(t *testing.T) {
			r := nearlyExpired(t)
			r.answer("/token", status, `{"error":"invalid_grant"}`)
			r.callsWith("access-1")
		})
	}
}

func TestARefreshTokenStaysWithItsIssuer(t *testing.T) {
	r := newRig(t)
	r.mustLogin()
	r.revoke()
	r.answer(resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/new"]}`)
	r.answer(serverPath+"/new", 200, metadata("ORIGIN/new", pkce))
	testkit.Fails(t, callFails[*oauth.LoginError](r), "another authorization server")
	testkit.Equal(t, r.sent("/token", "refresh_token"), "")
}

func TestARefreshUsesAReplacedSecret(t *testing.T) {
	r := newRig(t)
	r.Settings = oauth.Settings{ClientID: "id", ClientSecret: "first"}
	r.mustLogin()
	r.revoke()
	r.Settings.ClientSecret = "second"
	r.callsWith("access-2")
	testkit.Equal(t, r.sent("/token", "client_secret"), "second")
}

func TestWhenASignInIsNotTheAnswer(t *testing.T) {
	t.Run("a header of the entry's", func(t *testing.T) {
		r := newRig(t)
		r.answer("/mcp", 401, `{"message":"unknown key"}`)
		err := callFails[*oauth.RefusedError](r, "X-Api-Key", "Mcp-Param-Key", "X-Team")
		testkit.Fails(t, err, "in X-Api-Key (HTTP 401: unknown key)", "!Login")
	})
	t.Run("unless the entry has OAuth settings too", func(t *testing.T) {
		r := newRig(t)
		r.Settings.ClientID = "id"
		testkit.Fails(t, callFails[*oauth.LoginError](r, "X-Api-Key"), "needs a sign-in")
	})
	t.Run("no OAuth at all", func(t *testing.T) {
		r := newRig(t)
		r.answer("/mcp", 401, "send a token", "Bearer")
		r.route(resourcePath, nil)
		r.answer(serverPath, 200, "<html>Welcome</html>")
		r.answer("/authorize", 401, "")
		testkit.Fails(t, callFails[*oauth.RefusedError](r), "send a token", "offers no OAuth", "Headers", "!Login")
		testkit.Fails(t, r.login(), "offers no OAuth")
	})
	t.Run("a 403", func(t *testing.T) {
		r := newRig(t)
		r.mustLogin()
		r.answer("/mcp", 403, `{"jsonrpc":"2.0","error":{"code":1,"message":"your plan has no exports"}}`)
		testkit.Fails(t, callFails[*oauth.RefusedError](r), "HTTP 403: your plan has no exports", "!Login")
	})
}

func TestTheServersWords(t *testing.T) {
	for name, test := range map[string]struct{ body, challenge, want string }{
		"in the challenge":   {"", `Bearer error_description="say \"please\", first"`, `say "please", first`},
		"under any name":     {`{"ok":false,"why":"suspended"}`, "", "suspended"},
		"on one line":        {"no\n\x1b[2Jway", "", `no \u001b[2Jway`},
		"cut":                {strings.Repeat("x", 9000), "", ": " + strings.Repeat("x", 499) + "…)"},
		"without any tokens": {"access-1 and access-2 are bad", "", "[hidden] and [hidden] are bad"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mustLogin()
			r.answer("/mcp", 401, test.body, test.challenge)
			testkit.Fails(t, callFails[*oauth.LoginError](r), test.want)
		})
	}
	t.Run("with another status", func(t *testing.T) {
		r := newRig(t)
		r.mustLogin()
		r.answer("/mcp", 500, "no user for access-1")
		r.callsWith("no user for [hidden]")
	})
}

func TestChallenges(t *testing.T) {
	for name, lines := range map[string][]string{
		"after another scheme":  {`DPoP scope="no", Bearer realm="a, b", scope="read write"`},
		"before another scheme": {`bearer Scope = "read write", Basic scope=no`},
		"on two lines":          {`Negotiate abc==`, `DPoP scope="no"`, `Bearer scope="read write"`},
		"quoted in a value":     {`Bearer error_description="try \", scope=no", scope="read write"`},
		"without commas":        {`Bearer realm=x scope="read write"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.answer("/mcp", 401, "", lines...)
			testkit.Fails(t, callFails[*oauth.LoginError](r), "needs a sign-in")
			testkit.Equal(t, strings.Join(r.stored().WantedScopes, " "), "read write")
		})
	}
}
