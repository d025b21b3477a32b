package router_test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/environ"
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
func fake(perClient bool) router.Server {
	return router.Server{Config: mcpclient.Config{Name: "a"}, Resolve: func(env *environ.Environment) router.Resolved {
		reading := env.Read()
		token, _, _ := reading.Lookup("TOKEN")
		cfg := mcpclient.Config{Name: "a", Env: map[string]string{"TOKEN": token}}
		cfg.Command, cfg.Args = fakemcp.Command()
		return router.Resolved{Config: cfg, PerClient: perClient, Reading: reading}
	}}
}

func having(name, value string) *environ.Environment {
	return &environ.Environment{Variables: map[string]string{name: value}}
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
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	for name, c := range map[string]struct {
		perClient bool
		caller    tool.Caller
		ownCopy   bool
	}{
		"an empty value":               {caller: tool.Caller{Environment: having("TOKEN", "")}},
		"a variable that is not named": {caller: tool.Caller{Environment: having("OTHER", "x")}},
		"a value":                      {caller: tool.Caller{Environment: having("TOKEN", "mine")}, ownCopy: true},
		"a client":                     {caller: tool.Caller{Client: "one"}},
		"a client, with perClient":     {perClient: true, caller: tool.Caller{Client: "one"}, ownCopy: true},
		"a project":                    {caller: tool.Caller{Environment: &environ.Environment{Project: os.TempDir()}}},
		"a project, with perClient": {
			perClient: true, caller: tool.Caller{Environment: &environ.Environment{Project: os.TempDir()}}, ownCopy: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRouter(t, fake(c.perClient))
			testkit.Equal(t, pidFor(t, r, &c.caller) != pidFor(t, r, new(tool.Caller)), c.ownCopy)
		})
	}
}

func TestACopyOutlastsAnEditButNotARestart(t *testing.T) {
	r := newRouter(t, fake(false))
	c := &tool.Caller{Environment: having("TOKEN", "mine")}
	before := pidFor(t, r, c)
	edited := fake(false)
	edited.Exclude = []string{"write"}
	cfg := router.Config{Servers: []router.Server{edited}}
	testkit.Equal(t, r.Apply(cfg), nil)
	testkit.Equal(t, pidFor(t, r, c), before)

	testkit.Equal(t, r.ApplyAndRestart(cfg, router.Restart{Caller: c, Servers: []string{"a"}}), nil)
	if pidFor(t, r, c) == before {
		t.Error("the copy was not restarted")
	}
}

func TestAWrongConfigLeavesTheOneInForce(t *testing.T) {
	for want, cfg := range map[string]router.Config{
		"is reserved":       {Sources: map[string]tool.Source{gate.Reserved: tool.Funcs()}},
		"a name of its own": {Servers: []router.Server{fake(false)}, Sources: map[string]tool.Source{"a": tool.Funcs()}},
		"is nil":            {Sources: map[string]tool.Source{"b": nil}},
		"not a valid glob": {
			Profiles: map[string]gate.Profile{"ci": {Permissions: tool.Permissions{Deny: []string{"["}}}},
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRouter(t, fake(false))
			testkit.Fails(t, r.Apply(cfg), want)
			testkit.Equal(t, strings.Join(r.Gate.Servers(new(tool.Caller)), " "), "a")
		})
	}
}
