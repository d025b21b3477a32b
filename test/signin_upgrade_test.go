package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// The first release's `login` wrote releasedSignIn, for a server at releasedOrigin.
const (
	releasedSignIn = "/internal/store/testdata/v1/signins/b2dffc56529f0d3e31193169ea2daba2.json"
	releasedOrigin = "http://127.0.0.1:41143"
)

// signedInBeforeUpgrade has that sign-in, as alice, to a new guarded server.
func signedInBeforeUpgrade(t *testing.T) (*user, *guarded) {
	g := newGuarded(t)
	g.change(func() { g.issue(grant{account: "alice", scope: "read"}) })
	u := newUser(t)
	name := store.Digest([]byte(g.URL + "/mcp"))[:32] + ".json"
	content := strings.ReplaceAll(testkit.Read(testkit.Root()+releasedSignIn), releasedOrigin, g.URL)
	testkit.Write(t, u.home+"/.local/state/mcpbridge/signins/"+name, content)
	return u, g
}

func TestTheOnlyEntryOfAURLStaysSignedIn(t *testing.T) {
	t.Parallel()
	u, g := signedInBeforeUpgrade(t)
	keyed := set(g.entry(), "headers", object{"Authorization": "Bearer its-own"})
	u.configure(object{"docs": g.entry(), "keyed": keyed}, nil)
	g.expireTokens()
	u.callAtOnce("docs", "alice")

	u.configure(object{"docs": g.entry(), "later": g.entry()}, nil)
	u.needsLogin("later")
	u.actsAs("docs", "alice")
}

func TestLogoutForgetsASignInOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	u, g := signedInBeforeUpgrade(t)
	u.configure(object{"docs": g.entry()}, nil)
	u.ok("logout", "docs")
	u.stateLacks("access-", "refresh-")
	u.needsLogin("docs")
}

func TestASharedSignInOfTheFirstReleaseGoesToNoEntry(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(*user, *guarded){
		"in one file": func(u *user, g *guarded) {
			u.configure(object{"work": g.entry(), "home": g.entry()}, nil)
		},
		"with a disabled entry": func(u *user, g *guarded) {
			u.configure(object{"work": g.entry(), "home": set(g.entry(), "disabled", true)}, nil)
		},
		"with another project": func(u *user, g *guarded) {
			u.project("hobby", object{"home": g.entry()}, nil)
			u.configure(object{"work": g.entry()}, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, g := signedInBeforeUpgrade(t)
			configure(u, g)
			u.needsLogin("work", "each now has its own")
			u.stateLacks("access-", "refresh-")
		})
	}
}

func TestTheLibraryCarriesASignInOver(t *testing.T) {
	u, g := signedInBeforeUpgrade(t)
	t.Setenv("XDG_STATE_HOME", u.home+"/.local/state")
	t.Setenv("XDG_CONFIG_HOME", u.home+"/.config")
	docs := bridge.Server{Config: mcpclient.Config{Name: "docs", URL: g.URL + "/mcp"}}
	router := testkit.Must(bridge.Open(bridge.Config{Servers: []bridge.Server{docs}}, bridge.Options{UserState: true}))
	defer router.Close()
	testkit.Contains(t, testkit.Must(router.Call(t.Context(), nil, "docs__get", []byte("{}"))), "alice")
}
