package oauth_test

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

const needsWrite = `Bearer error="insufficient_scope", scope="write"`

func TestConfiguredScopesAreACeiling(t *testing.T) {
	r := newRig(t)
	r.Settings.Scopes = []string{"read"}
	r.answer(serverPath, 200, metadata("ORIGIN", pkce, `"scopes_supported":["offline_access"]`))
	r.answer("/mcp", 401, "", `Bearer scope="read write"`)
	testkit.Fails(t, callFails[*oauth.LoginError](r), "needs a sign-in")
	r.mustLogin()
	testkit.Equal(t, r.sent("/authorize", "scope"), "read offline_access")

	r.answer("/mcp", 403, "", needsWrite)
	testkit.Fails(t, callFails[*oauth.RefusedError](r), "than Settings.Scopes allows", "add write there")
	r.mustLogin()
	testkit.Equal(t, r.sent("/authorize", "scope"), "read offline_access")
}

func TestAStepUpKeepsEarlierScopes(t *testing.T) {
	r := newRig(t)
	r.answer(resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN"],"scopes_supported":["read"]}`)
	r.mustLogin()
	r.answer("/mcp", 403, "", needsWrite)
	testkit.Fails(t, callFails[*oauth.LoginError](r), "more permissions (write)", "!in vain")
	r.mustLogin()
	testkit.Equal(t, r.sent("/authorize", "scope"), "read write")
	testkit.Fails(t, callFails[*oauth.LoginError](r), "asked for in vain")
}

// occupy listens on a free port of host, and skips the test on a machine that lacks the address.
func occupy(t *testing.T, host string) (net.Listener, int) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func TestRedirectURI(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		t.Run("localhost is reached at "+host, func(t *testing.T) {
			listener, port := occupy(t, host)
			r := newRig(t)
			r.Settings.RedirectURI = fmt.Sprintf("http://localhost:%d/oauth/done", port)
			testkit.Fails(t, r.login(), "free that port")

			_ = listener.Close()
			err := r.Login(t.Context(), func(address string) {
				query := testkit.Must(url.Parse(address)).Query()
				testkit.Equal(t, query.Get("redirect_uri"), r.Settings.RedirectURI)
				r.browse(fmt.Sprintf("http://%s:%d/oauth/done?code=c&state=%s", host, port, query.Get("state")))
			}, nil)
			testkit.Equal(t, err, nil)
			testkit.Equal(t, r.registered("redirect_uris"), `["`+r.Settings.RedirectURI+`"]`)
			testkit.Equal(t, r.sent("/token", "redirect_uri"), r.Settings.RedirectURI)
		})
	}
	for _, uri := range []string{"https://example.com/cb", "http://example.com/cb", "app://cb", "http://[::1]:0"} {
		t.Run(uri, func(t *testing.T) {
			r := newRig(t)
			r.Settings.RedirectURI = uri
			testkit.Fails(t, r.login(), uri, "use http:// with localhost")
		})
	}
}

func TestALooselySpelledToken(t *testing.T) {
	for _, life := range []string{`3600`, `"3600"`, `3600.0`} {
		r := newRig(t)
		r.answer("/token", 200, `{"access_token":"abc","scope":["read","write"],"expires_in":`+life+`}`)
		r.mustLogin()
		testkit.Equal(t, r.stored().Token.ExpiresIn, 3600)
		testkit.Equal(t, r.stored().Token.Scope, "read write")
	}
}

func TestAFailedLoginSaysWhyAndKeepsTheSignIn(t *testing.T) {
	const plainPKCE = `"code_challenge_methods_supported":["plain"]`
	for name, test := range map[string]struct {
		path       string
		status     int
		body, want string
	}{
		"no access token":     {"/token", 200, `{"user":{"access_token":"access-9"}}`, "no access_token"},
		"a page for a token":  {"/token", 200, "<p>Please wait</p>", "Please wait"},
		"a 200 with an error": {"/token", 200, `{"error":"bad_code","access_token":"access-9"}`, "bad_code"},
		"an echo of the code": {"/token", 400, `{"error_description":"the-code is old"}`, "[hidden] is old"},
		"no registration":     {"/register", 403, "approved clients only", "approved clients only; get a client id"},
		"registration down":   {"/register", 503, "back soon", "back soon; try again"},
		"metadata down":       {serverPath, 502, "no upstream", "HTTP 502: no upstream"},
		"no PKCE":             {serverPath, 200, metadata("ORIGIN"), "PKCE"},
		"only plain PKCE":     {serverPath, 200, metadata("ORIGIN", plainPKCE), "PKCE"},
		"another issuer":      {serverPath, 200, metadata("ORIGIN/other", pkce), "declares issuer"},
		"another resource":    {resourcePath, 200, `{"resource":"ORIGIN/mc"}`, "another resource"},
		"another query":       {resourcePath, 200, `{"resource":"ORIGIN/mcp?team=b"}`, "another resource"},
		"an issuer that is silent": {
			resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/x"]}`, "no OAuth metadata",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mustLogin()
			r.answer(test.path, test.status, test.body)
			testkit.Fails(t, r.login(), test.want, "!access-9")
			r.callsWith("access-1")
		})
	}
}

func TestTheRedirectIsChecked(t *testing.T) {
	const denied = "error=access_denied&error_description=ask+your%0Aadmin"
	const promisesIssuer = `"authorization_response_iss_parameter_supported":true`
	for name, test := range map[string]struct {
		field, query string
		want         []string
	}{
		"a denial":              {pkce, denied, []string{"access_denied: ask your admin"}},
		"another issuer":        {pkce, "code=c&iss=other", []string{"issuer mismatch"}},
		"another issuer denies": {pkce, denied + "&iss=other", []string{"issuer mismatch", "!admin"}},
		"no issuer":             {pkce + "," + promisesIssuer, "code=c", []string{"issuer mismatch"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.answer(serverPath, 200, metadata("ORIGIN", test.field))
			r.change(func() { r.callback = test.query })
			testkit.Fails(t, r.login(), test.want...)
			testkit.Contains(t, r.requests(), "!/token")
		})
	}
}

func TestRegistration(t *testing.T) {
	r := newRig(t)
	r.mustLogin()
	testkit.Equal(t, r.registered("application_type"), `"native"`)
	testkit.Equal(t, r.registered("token_endpoint_auth_method"), `"none"`)
	testkit.Equal(t, r.registered("scope"), "")

	const onlyBasic = `"token_endpoint_auth_methods_supported":["client_secret_basic"]`
	r.answer(serverPath, 200, metadata("ORIGIN", pkce, onlyBasic))
	r.mustLogin()
	testkit.Equal(t, r.registered("token_endpoint_auth_method"), `"client_secret_basic"`)
}

func TestAConfiguredClient(t *testing.T) {
	r := newRig(t)
	r.Settings.ClientID = "id"
	r.answer(serverPath, 200, metadata("ORIGIN")) // which does not mention PKCE
	r.mustLogin()
	testkit.Equal(t, r.sent("/authorize", "code_challenge_method"), "S256")
	testkit.Contains(t, r.requests(), "!/register")

	r.answer(resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/new"]}`)
	r.answer(serverPath+"/new", 200, metadata("ORIGIN/new", pkce))
	testkit.Fails(t, r.login(), "the clientId belongs to")
	testkit.Equal(t, r.Logout(), nil)
	r.mustLogin()
}

func TestDiscovery(t *testing.T) {
	const root = "/.well-known/oauth-protected-resource"
	t.Run("goes in the specification's order", func(t *testing.T) {
		r := newRig(t)
		r.URL += "?team=a"
		r.route(resourcePath, nil)
		r.answer(root, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/t"]}`)
		r.answer("/t/.well-known/openid-configuration", 200, metadata("ORIGIN/t", pkce))
		r.mustLogin()
		testkit.Contains(t, r.requests(), strings.Join([]string{
			resourcePath + "?team=a", resourcePath, root,
			serverPath + "/t", "/.well-known/openid-configuration/t", "/t/.well-known/openid-configuration",
		}, "\n"))
	})
	t.Run("starts where the challenge points", func(t *testing.T) {
		r := newRig(t)
		r.answer("/mcp", 401, "", `Bearer resource_metadata="ORIGIN/about"`)
		r.answer("/about", 200, `{"resource":"ORIGIN/","authorization_servers":["ORIGIN"]}`)
		testkit.Fails(t, callFails[*oauth.LoginError](r), "needs a sign-in")
		r.mustLogin()
		testkit.Equal(t, r.sent("/authorize", "resource"), r.origin+"/")
	})
	t.Run("takes a resource with the URL's query", func(t *testing.T) {
		r := newRig(t)
		r.URL += "?team=a"
		r.answer(resourcePath, 200, `{"resource":"ORIGIN/mcp?team=a","authorization_servers":["ORIGIN"]}`)
		r.mustLogin()
		testkit.Equal(t, r.sent("/authorize", "resource"), r.URL)
		testkit.Equal(t, r.sent("/token", "resource"), r.URL)
	})
	t.Run("ignores the case of scheme and host", func(t *testing.T) {
		r := newRig(t)
		resource := strings.Replace(r.URL, "127.0.0.1", "localhost", 1)
		r.URL = strings.Replace(r.URL, "http://127.0.0.1", "HTTP://LocalHost", 1)
		r.answer(resourcePath, 200, `{"resource":"`+resource+`","authorization_servers":["ORIGIN"]}`)
		r.mustLogin()
		testkit.Equal(t, r.sent("/token", "resource"), resource)
	})
	t.Run("goes on to the second authorization server", func(t *testing.T) {
		r := newRig(t)
		r.answer(resourcePath, 200, `{"resource":"ORIGIN","authorization_servers":["ORIGIN/gone","ORIGIN"]}`)
		r.mustLogin()
		testkit.Equal(t, r.stored().Issuer, r.origin)
	})
	t.Run("falls back to the endpoints of 2025-03-26", func(t *testing.T) {
		r := newRig(t)
		r.route(resourcePath, nil)
		r.route(serverPath, nil)
		testkit.Fails(t, callFails[*oauth.LoginError](r), "needs a sign-in")
		r.mustLogin()
		r.revoke()
		r.callsWith("access-2")
	})
}
