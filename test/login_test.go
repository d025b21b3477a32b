package test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var authorizeAddress = regexp.MustCompile(`http://\S+/authorize\S+`)

// login signs in to a guarded server as account.
func (u *user) login(server, account string) { u.browseLogin(server, account, false) }

// browseLogin plays the browser. A remote one cannot follow the redirect, so its address is pasted.
func (u *user) browseLogin(server, account string, remote bool) {
	p := u.with("BROWSER=true").prepare("mcpbridge", "login", server)
	stdin, paste, err := os.Pipe()
	testkit.Equal(u.t, err, nil)
	defer stdin.Close()
	defer paste.Close()
	p.Stdin = stdin
	testkit.Equal(u.t, p.Start(), nil)
	p.says("/authorize")
	browser := http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if !remote {
			return nil
		}
		_, _ = fmt.Fprintln(paste, next.URL)
		return http.ErrUseLastResponse
	}}
	address := authorizeAddress.FindString(p.stderr.String()) + "&account=" + account
	response, err := browser.Do(testkit.Must(http.NewRequestWithContext(u.t.Context(), http.MethodGet, address, nil)))
	if err != nil {
		u.t.Fatal(err)
	}
	_ = response.Body.Close()
	p.exits(0, "Signed in", "!access-")
}

func (u *user) actsAs(server, account string) {
	u.t.Helper()
	testkit.Equal(u.t, u.ok("call", server+"__get"), account)
}

func (u *user) needsLogin(server string, parts ...string) {
	u.t.Helper()
	u.start("call", server+"__get").exits(1, append(parts, "mcpbridge login "+server)...)
}

// callAtOnce has the daemon and two private processes call a guarded server together.
func (u *user) callAtOnce(server, account string) {
	u.t.Helper()
	var calls []*process
	for range 2 {
		calls = append(calls, u.start("call", server+"__get"), u.start("--no-daemon", "call", server+"__get"))
	}
	for _, p := range calls {
		p.exits(0, account)
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	u.configure(object{"docs": g.entry(), "other": object{"url": g.URL + "/other"}}, nil)
	u.start("tools").exits(0, "mcpbridge login docs")
	testkit.Contains(t, u.ok("status"), "needs-login", "mcpbridge login docs")

	u.login("docs", "alice")
	u.actsAs("docs", "alice")
	u.needsLogin("other")

	g.expireTokens()
	u.callAtOnce("docs", "alice")

	u.start("call", "docs__post").exits(1, "not run", "more permissions (write)", "mcpbridge login docs")
	u.browseLogin("docs", "alice", true)
	u.ok("call", "docs__post")

	u.ok("logout", "docs")
	u.needsLogin("docs")
	u.stateLacks("access-", "refresh-")
	testkit.Equal(t, strings.Count(u.ok("status"), "needs-login"), 2)
}

func TestTwoEntriesWithOneURLAreTwoAccounts(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	u.configure(object{"work": g.entry(), "home": g.entry()}, nil)
	u.login("work", "alice")
	u.needsLogin("home")
	u.login("home", "bob")
	u.actsAs("work", "alice")
	u.actsAs("home", "bob")

	u.ok("logout", "home")
	u.needsLogin("home")
	u.actsAs("work", "alice")
}

func TestAProjectWithNarrowerScopesHasItsOwnSignIn(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	u.configure(object{"docs": g.entry()}, nil)
	u.login("docs", "alice")
	narrow := u.project("narrow", object{"docs": set(g.entry(), "oauth", object{"scopes": []string{"read"}})}, nil)
	narrow.needsLogin("docs")
	narrow.login("docs", "bob")
	narrow.actsAs("docs", "bob")
	narrow.start("call", "docs__post").exits(1, `"oauth.scopes" allows`, "add write there")
	narrow.ok("logout", "docs")
	u.actsAs("docs", "alice")
}

func TestAnOutageOfTheAuthorizationServerEndsNoSignIn(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	u.configure(object{"docs": g.entry()}, nil)
	u.login("docs", "alice")
	u.actsAs("docs", "alice")
	g.expireTokens()
	g.change(func() { g.tokenDown = true })
	u.start("call", "docs__get").exits(1, "HTTP 502: no upstream", "try again", "!mcpbridge login")
	testkit.Contains(t, u.ok("status"), "!needs-login")
	g.change(func() { g.tokenDown = false })
	u.actsAs("docs", "alice")
}

func TestARefusedKeyIsNamed(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	u.configure(object{"docs": set(g.entry(), "headers", object{"X-Api-Key": "a-wrong-key"})}, nil)
	u.start("call", "docs__get").exits(1, "X-Api-Key", "!a-wrong-key", "!mcpbridge login")
	u.login("docs", "alice") // for a server that wants both
	u.actsAs("docs", "alice")
}
