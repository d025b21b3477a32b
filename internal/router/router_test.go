package router_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestMain(m *testing.M) {
	fakemcp.Main()
	os.Exit(m.Run())
}

func newRouter(t *testing.T, servers ...router.Server) *router.Router {
	r := router.New(mcpclient.NewPool(mcpclient.Options{}), router.Options{})
	t.Cleanup(r.Close)
	testkit.Equal(t, r.Apply(router.Config{Servers: servers}), nil)
	return r
}

// fake returns a server whose entry names the variable TOKEN.
func fake() router.Server {
	expand := func(values map[string]string) mcpclient.Config {
		cfg := mcpclient.Config{Name: "a", Env: values}
		cfg.Command, cfg.Args = fakemcp.Command()
		return cfg
	}
	usual := map[string]string{"TOKEN": "usual"}
	return router.Server{Config: expand(usual), Variables: usual, Expand: expand}
}

// pidFor starts c's copy of the only server.
func pidFor(t *testing.T, r *router.Router, c *tool.Caller) int {
	t.Helper()
	for _, err := range r.Ping(t.Context(), c) {
		t.Fatal(err)
	}
	return r.Status(c)[0].PID
}

func TestWhoGetsACopy(t *testing.T) {
	for name, c := range map[string]struct {
		perClient bool
		caller    tool.Caller
		ownCopy   bool
	}{
		"the usual value":              {caller: tool.Caller{Env: map[string]string{"TOKEN": "usual"}}},
		"an empty value":               {caller: tool.Caller{Env: map[string]string{"TOKEN": ""}}},
		"a variable that is not named": {caller: tool.Caller{Env: map[string]string{"OTHER": "x"}}},
		"another value":                {caller: tool.Caller{Env: map[string]string{"TOKEN": "mine"}}, ownCopy: true},
		"a client":                     {caller: tool.Caller{Client: "one"}},
		"a client, with perClient":     {perClient: true, caller: tool.Caller{Client: "one"}, ownCopy: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := fake()
			server.PerClient = c.perClient
			r := newRouter(t, server)
			testkit.Equal(t, pidFor(t, r, &c.caller) != pidFor(t, r, new(tool.Caller)), c.ownCopy)
		})
	}
}

func TestACopyOutlastsAnEditButNotARestart(t *testing.T) {
	r := newRouter(t, fake())
	c := &tool.Caller{Env: map[string]string{"TOKEN": "mine"}}
	before := pidFor(t, r, c)
	edited := fake()
	edited.Exclude = []string{"write"}
	cfg := router.Config{Servers: []router.Server{edited}}
	testkit.Equal(t, r.Apply(cfg), nil)
	testkit.Equal(t, pidFor(t, r, c), before)

	testkit.Equal(t, r.Apply(cfg, "a"), nil)
	if pidFor(t, r, c) == before {
		t.Error("the copy was not restarted")
	}
}

func TestAWrongConfigLeavesTheOneInForce(t *testing.T) {
	for want, cfg := range map[string]router.Config{
		"is reserved":       {Sources: map[string]tool.Source{gate.Reserved: tool.Funcs()}},
		"a name of its own": {Servers: []router.Server{fake()}, Sources: map[string]tool.Source{"a": tool.Funcs()}},
		"is nil":            {Sources: map[string]tool.Source{"b": nil}},
		"not a valid glob": {
			Profiles: map[string]gate.Profile{"ci": {Permissions: tool.Permissions{Deny: []string{"["}}}},
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRouter(t, fake())
			testkit.Fails(t, r.Apply(cfg), want)
			testkit.Equal(t, strings.Join(r.Gate.Servers(new(tool.Caller)), " "), "a")
		})
	}
}
