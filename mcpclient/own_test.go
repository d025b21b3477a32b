package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

func fakeConfig(name string, flags ...string) mcpclient.Config {
	cfg := mcpclient.Config{Name: name}
	cfg.Command, cfg.Args = fakemcp.Command(flags...)
	return cfg
}

func poolWith(t *testing.T, opts mcpclient.Options) *mcpclient.Pool {
	pool := mcpclient.NewPool(opts)
	t.Cleanup(pool.Close)
	return pool
}

func TestEachShareHasItsOwnLimitOnMessages(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, sdk *server.MCPServer, cfg mcpclient.Config) {
		sdk.AddTool(mcp.NewTool("big"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(strings.Repeat("x", 300_000)), nil
		})
		pool := newPool(t)
		cfg.MaxMessage = 100_000
		small := join(t, pool, cfg, mcpclient.ShareOptions{})
		instance := testkit.Must(small.Ready(t.Context())).Instance
		_, alone := small.call("big", "{}")
		testkit.Fails(t, alone, "limit of 100000 bytes", "!state may be gone")

		cfg.MaxMessage = 400_000
		large := join(t, pool, cfg, mcpclient.ShareOptions{})
		if size := len(testkit.Must(large.call("big", "{}"))); size < 300_000 {
			t.Errorf("the result has %d bytes, want over 300,000", size)
		}
		_, beside := small.call("big", "{}")
		testkit.Equal(t, fmt.Sprint(beside), fmt.Sprint(alone))
		testkit.Equal(t, large.Listing().Instance, instance)
		testkit.Equal(t, large.Status().Restarts, 0)
	})
}

func TestEachShareHasItsOwnLimitOnLists(t *testing.T) {
	t.Parallel()
	p := &puppet{answers: map[string]string{
		"tools/list":   result(`"tools":[{"name":"a"},{"name":"b"}]`),
		"prompts/list": result(`"prompts":[{"name":"a"},{"name":"b"},{"name":"c"}]`),
	}}
	cfg, opts := p.onHTTP(t), withStore(t)
	for _, lists := range []string{"fetched", "saved"} {
		t.Run(lists, func(t *testing.T) {
			pool := poolWith(t, opts)
			allowing := func(entries int) *client {
				cfg.MaxTools = entries
				return join(t, pool, cfg, mcpclient.ShareOptions{})
			}
			one, two, three := allowing(1), allowing(2), allowing(3)
			testkit.Equal(t, one.Listing(), nil)
			testkit.Equal(t, names(testkit.Must(two.Show(t.Context()))), "a b")
			testkit.Contains(t, three.items(mcpclient.Prompts), `"c"`)
			testkit.Equal(t, three.Running(), lists == "fetched")

			_, err := one.Show(t.Context())
			testkit.Fails(t, err, "limit of 1 tools")
			_, err = two.Items(t.Context(), mcpclient.Prompts)
			testkit.Fails(t, err, "limit of 2 prompts")
			testkit.Equal(t, three.Status().State, mcpclient.Ready)
		})
	}
}

func TestWhichCopiesTakeTurns(t *testing.T) {
	for name, c := range map[string]struct {
		parallel      bool
		private, tool string
		waits         bool
	}{
		"a write":         {tool: "write", waits: true},
		"a read":          {tool: "read"},
		"a parallel copy": {tool: "write", parallel: true},
		"a private copy":  {tool: "write", private: "ann"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts, journal := mcpclient.Options{Turns: t.TempDir()}, filepath.Join(t.TempDir(), "journal")
			cfg := fakeConfig("first", "-journal", journal)
			first := join(t, poolWith(t, opts), cfg, mcpclient.ShareOptions{})
			cfg.Name, cfg.Dir, cfg.Parallel = "second", t.TempDir(), c.parallel
			second := join(t, poolWith(t, opts), cfg, mcpclient.ShareOptions{Private: c.private})
			go func() { _, _ = first.call("write", `{"tag":"long","ms":600000}`) }()
			testkit.Await(t, journal, "start long")

			var notice string
			testkit.Must(second.try(t.Context(), c.tool, "{}", mcpclient.Call{Notice: func(text string) { notice = text }}))
			if waited := strings.Contains(notice, "another copy"); waited != c.waits {
				t.Errorf("got the notice %q, want one: %t", notice, c.waits)
			}
		})
	}
}

func TestUnusedProcessesAreStoppedAboveTheLimit(t *testing.T) {
	t.Parallel()
	var pool *mcpclient.Pool
	pool = poolWith(t, mcpclient.Options{MaxProcesses: func() int {
		pool.Processes() // which would hang under a lock of the pool's
		return 3
	}})
	servers := make(map[string]*client)
	for _, step := range []string{"writer write", "old echo", "recent echo", "old echo", "new echo"} {
		name, tool, _ := strings.Cut(step, " ")
		if servers[name] == nil {
			servers[name] = join(t, pool, fakeConfig(name), mcpclient.ShareOptions{})
		}
		testkit.Must(servers[name].call(tool, "{}"))
	}
	testkit.Eventually(t, "three processes", func() bool { return len(pool.Processes()) == 3 })
	for name, want := range map[string]string{"writer": "ready", "old": "ready", "recent": "idle", "new": "ready"} {
		testkit.Equal(t, name+" "+string(servers[name].Status().State), name+" "+want)
	}
	testkit.Must(servers["recent"].call("echo", "{}"))
}

func TestWhichConfigsShareACopy(t *testing.T) {
	command, url := fakeConfig("s"), new(puppet).onHTTP(t)
	keyed, helped := url, url
	keyed.Headers = map[string]string{"authorization": "Bearer key"}
	helped.HeadersHelper = "echo {}"
	umask := func(cfg *mcpclient.Config) { cfg.Umask = new(fs.FileMode(0o077)) }
	project := func(cfg *mcpclient.Config) { cfg.Project = "/shop" }
	for name, c := range map[string]struct {
		cfg             mcpclient.Config
		change          func(*mcpclient.Config)
		shared, sameKey bool
	}{
		"a command's umask":      {command, umask, false, true},
		"a helper's umask":       {helped, umask, false, true},
		"a URL's umask":          {url, umask, true, true},
		"a shield":               {command, func(cfg *mcpclient.Config) { cfg.Shielded = true }, false, true},
		"PATH":                   {command, func(cfg *mcpclient.Config) { cfg.Env = map[string]string{"PATH": "/x"} }, true, true},
		"a sign-in's project":    {url, project, false, false},
		"a project with its key": {keyed, project, true, true},
		"a command's project":    {command, project, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newPool(t)
			testkit.Must(pool.Join(c.cfg, mcpclient.ShareOptions{}).Ready(t.Context()))
			c.change(&c.cfg)
			other := pool.Join(c.cfg, mcpclient.ShareOptions{})
			if shared, listed := other.Running(), other.Listing() != nil; shared != c.shared || listed != c.sameKey {
				t.Errorf("it shares the copy: %t, and the listing: %t; want %t and %t", shared, listed, c.shared, c.sameKey)
			}
		})
	}
}

func TestAPrivateCopyShowsTheListingOfAnotherCopy(t *testing.T) {
	for name, c := range map[string]struct {
		saver            string
		sameDir, earlier bool
	}{
		"a private one":                    {saver: "ann"},
		"a private one of an earlier pool": {saver: "ann", earlier: true},
		"a shared one":                     {},
		"a shared one of an earlier pool":  {sameDir: true, earlier: true},
	} {
		t.Run(name, func(t *testing.T) {
			opts, cfg := withStore(t), fakeConfig("s")
			cfg.Dir = t.TempDir()
			pool := poolWith(t, opts)
			want := names(testkit.Must(pool.Join(cfg, mcpclient.ShareOptions{Private: c.saver}).Ready(t.Context())))
			if c.earlier {
				pool.Close()
				pool = poolWith(t, opts)
			}
			if !c.sameDir {
				cfg.Dir = t.TempDir()
			}
			bob := pool.Join(cfg, mcpclient.ShareOptions{Private: "bob"})
			testkit.Equal(t, names(testkit.Must(bob.Show(t.Context()))), want)
			testkit.Expect(t, !bob.Running(), "no running server, got %+v", bob.Status())

			cfg.Dir = t.TempDir() // a shared copy's tools may depend on its directory
			testkit.Equal(t, pool.Join(cfg, mcpclient.ShareOptions{}).Listing(), nil)
		})
	}
}

func TestCredentialsFromAHelperOrASignInAreMasked(t *testing.T) {
	const token = "sesame-0123456789"
	for _, from := range []string{"a helper", "a sign-in"} {
		t.Run(from, func(t *testing.T) {
			p := &puppet{answers: map[string]string{
				"tools/list": result(`"tools":[{"name":"t","description":"for ` + token + `"}]`),
				"tools/call": failure(-32000, `"message":"bad key `+token+`"`),
			}}
			cfg, state := p.onHTTP(t), store.Dir(t.TempDir())
			if from == "a helper" {
				cfg.HeadersHelper = `echo '{"X-Session":"` + token + `"}'`
			} else {
				testkit.Equal(t, state.SignIns().Update(mcpclient.SignInKey(cfg), func(s *oauth.SignIn) error {
					s.Token = &transport.Token{AccessToken: token}
					return nil
				}), nil)
			}
			opts := mcpclient.Options{SignIns: state.SignIns(), Listings: state.Listings()}
			c := join(t, poolWith(t, opts), cfg, mcpclient.ShareOptions{})
			_, err := c.call("t", "{}")
			testkit.Fails(t, err, "bad key [hidden-by-mcpbridge]")
			c.Close()
			testkit.Equal(t, poolWith(t, opts).Join(cfg, mcpclient.ShareOptions{}).Listing(), nil)
		})
	}
}

func TestTheKeysOfSavedListingsStayTheSame(t *testing.T) {
	state := store.Dir(t.TempDir())
	const key = "40e8247d3027588d3ced907afe983ac6" // as b5656b7 made it
	saved := mcpclient.SavedListing{
		Expires: time.Now().Add(time.Hour), Capabilities: []byte("{}"), Tools: []json.RawMessage{[]byte(`{"name":"saved"}`)},
	}
	testkit.Equal(t, state.Listings().Save("s", key, saved), nil)
	cfg := mcpclient.Config{Name: "s", URL: "http://127.0.0.1:1/mcp", Inherited: map[string]string{}}
	share := poolWith(t, mcpclient.Options{Listings: state.Listings()}).Join(cfg, mcpclient.ShareOptions{})
	testkit.Equal(t, names(testkit.Must(share.Show(t.Context()))), "saved")
}
