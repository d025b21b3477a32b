package mcpclient_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func withStore(t *testing.T) mcpclient.Options {
	return mcpclient.Options{Listings: store.Dir(t.TempDir()).Listings()}
}

// A puppet is a server of the handshake era that offers everything, and keeps what it is sent.
type puppet struct {
	got     inbox
	answers map[string]string // by method, as a script's; "never" gives none
	out     atomic.Pointer[io.Writer]
}

func (p *puppet) script(method string, params json.RawMessage) string {
	p.got.notify(method, params)
	switch {
	case p.answers[method] != "":
		return p.answers[method]
	case method == "initialize":
		return result(`"protocolVersion":"2025-11-25","capabilities":{"logging":{},"prompts":{},"resources":{"listChanged":true}}`)
	case strings.HasSuffix(method, "subscribe") || method == "logging/setLevel" || method == "tools/call":
		return result("")
	}
	return ""
}

func (p *puppet) onStdio() mcpclient.Config {
	return mcpclient.Config{Name: "s", Serve: func(_ context.Context, in io.Reader, out io.Writer) error {
		p.out.Store(&out)
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if _, response := script(p.script).respond(lines.Bytes()); !strings.Contains(response, "never") {
				_, _ = io.WriteString(out, response)
			}
		}
		return nil
	}}
}

func (p *puppet) onHTTP(t *testing.T) mcpclient.Config {
	return mcpclient.Config{Name: "s", URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		status, response := script(p.script).respond(peek(r))
		if strings.Contains(response, "never") {
			<-r.Context().Done()
			return
		}
		answer(status, "application/json", response)(w, r, nil)
	}))}
}

func (p *puppet) say(method, params string) {
	_, _ = fmt.Fprintf(*p.out.Load(), `{"jsonrpc":"2.0","method":"notifications/%s","params":%s}`+"\n", method, params)
}

func TestALogMessageNeverReachesAnotherCaller(t *testing.T) {
	t.Parallel()
	p := &puppet{answers: map[string]string{"prompts/get": "never"}}
	var all, ann, bob inbox
	c := join(t, newPool(t), p.onStdio(), mcpclient.ShareOptions{Notify: all.notify})
	testkit.Must(c.Ready(t.Context()))
	log := func(text string) {
		p.say("message", `{"data":"`+text+`"}`)
		if err := c.Ping(t.Context()); err != nil { // whose answer comes after the message
			t.Fatal(err)
		}
	}
	ask := func(caller *inbox, level string) {
		before := p.got.count("prompts/get")
		go func() {
			_, _ = c.Request(t.Context(), "prompts/get", nil, mcpclient.Call{Caller: caller, Log: caller.take, LogLevel: level})
		}()
		testkit.Eventually(t, "the request", func() bool { return p.got.count("prompts/get") > before })
	}
	log("idle")
	ask(&ann, "info")
	ask(&ann, "error")
	log("hers")
	ask(&bob, "debug")
	log("unclear")
	testkit.Equal(t, all.String(), `notifications/message{"data":"idle"}`)
	testkit.Equal(t, ann.String(), `{"data":"hers"}`)
	testkit.Equal(t, bob.String(), "")
	testkit.Contains(t, p.got.String(), `setLevel{"level":"info"}`, `setLevel{"level":"debug"}`)
	testkit.Equal(t, p.got.count("setLevel"), 2)
}

func TestALevelTravelsWithAModernRequest(t *testing.T) {
	t.Parallel()
	asModern(func(method string, params json.RawMessage) string {
		return map[string]string{"tools/call": `"result":` + string(params)}[method]
	}).onBoth(t, func(t *testing.T, c *client) {
		echo := testkit.Must(c.try(t.Context(), "t", "{}", mcpclient.Call{LogLevel: "info"}))
		testkit.Contains(t, echo, `"io.modelcontextprotocol/logLevel":"info"`)
	})
}

func TestASubscriptionIsSharedAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	p := new(puppet)
	cfg := p.onStdio()
	cfg.Idle = time.Millisecond
	pool := newPool(t)
	first, second := pool.Join(cfg, mcpclient.ShareOptions{}), pool.Join(cfg, mcpclient.ShareOptions{})
	var one, two inbox
	stop := testkit.Must(first.Subscribe(t.Context(), "x://a", one.take))
	testkit.Must(second.Subscribe(t.Context(), "x://a", two.take))
	testkit.Equal(t, p.got.count("resources/subscribe"), 1)

	first.Restart()
	testkit.Eventually(t, "a new subscription", func() bool { return p.got.count("resources/subscribe") == 2 })
	stop()
	p.say("resources/updated", `{"uri":"x://ab"}`)
	p.say("resources/updated", `{"uri":"x://a/b"}`)
	two.await(t, "x://a/b")
	testkit.Equal(t, one.String()+two.String(), `{"uri":"x://a/b"}`)
	testkit.Equal(t, p.got.count("unsubscribe"), 0)

	second.Close()
	p.got.await(t, `resources/unsubscribe{"uri":"x://a"}`)
	testkit.Eventually(t, "an idle server", func() bool { return !first.Running() })
	testkit.Equal(t, p.got.count("initialize{"), 2)
}

func TestARefusedSubscription(t *testing.T) {
	t.Parallel()
	p := &puppet{answers: map[string]string{"resources/subscribe": failure(-32002, `"message":"no such"`)}}
	c := open(t, p.onStdio())
	for range 2 {
		_, err := c.Subscribe(t.Context(), "x://a", nil)
		refusal, _ := errors.AsType[*mcpclient.RPCError](err)
		testkit.Equal(t, refusal.Code, -32002)
	}
	testkit.Equal(t, p.got.count("resources/subscribe"), 2)
}

func TestAListIsAskedForUnlessChangesAreReported(t *testing.T) {
	t.Parallel()
	p := new(puppet)
	var news inbox
	c := join(t, newPool(t), p.onStdio(), mcpclient.ShareOptions{Notify: news.notify})
	for range 2 {
		testkit.Equal(t, c.items(mcpclient.Prompts)+c.items(mcpclient.Resources), "[][]")
	}
	testkit.Equal(t, p.got.count("prompts/list"), 2)
	testkit.Equal(t, p.got.count("resources/list"), 1)
	p.say("resources/list_changed", "{}")
	news.await(t, "resources/list_changed")
	c.items(mcpclient.Resources)
	testkit.Equal(t, p.got.count("resources/list"), 2)
}

func TestWhichListsAreSaved(t *testing.T) {
	t.Parallel()
	p := &puppet{answers: map[string]string{
		"prompts/list":             result(`"prompts":[{"n":` + big + `}]`),
		"resources/list":           "never",
		"resources/templates/list": result(`"resourceTemplates":[{"name":"sesame-123456"}]`),
		"tools/list":               result(`"tools":[{"name":"t"},{"name":"b","_meta":{"ui":{"visibility":["app"]}}}]`),
	}}
	cfg := p.onHTTP(t)
	cfg.Headers = map[string]string{"Authorization": "Bearer sesame-123456"}
	opts := withStore(t)
	c := &client{Server: mcpclient.New(cfg, opts), t: t}
	testkit.Must(c.call("t", "{}"))
	testkit.Equal(t, p.got.count("resources/"), 0)
	c.Close()

	pool := mcpclient.NewPool(opts)
	defer pool.Close()
	c = join(t, pool, cfg, mcpclient.ShareOptions{})
	testkit.Equal(t, c.items(mcpclient.Prompts), `[{"n":`+big+`}]`)
	button := c.Listing().AppTools[0]
	testkit.Expect(t, !c.Running(), "no running server, got %+v", c.Status())
	testkit.Contains(t, c.items(mcpclient.Templates), "sesame")
	testkit.Expect(t, c.Running(), "a running server, got %+v", c.Status())
	testkit.Must(c.Call(t.Context(), mcpclient.Call{Tool: button, Arguments: []byte("{}")}))
	p.got.await(t, `tools/call{"name":"b"`)
}

// earlierStore has a listing as it was saved before there were other lists.
type earlierStore struct{ mcpclient.ListingStore }

func (earlierStore) Load(string, string) (listing mcpclient.SavedListing, err error) {
	return listing, rawjson.Unmarshal([]byte(`{"files":"","expires":"2999-01-01T00:00:00Z","tools":[{"name":"old"}]}`), &listing)
}

func TestAListingThatWasSavedWithoutCapabilitiesIsReplaced(t *testing.T) {
	t.Parallel()
	p := &puppet{answers: map[string]string{"prompts/list": result(`"prompts":[{"name":"p"}]`)}}
	pool := mcpclient.NewPool(mcpclient.Options{Listings: earlierStore{withStore(t).Listings}})
	defer pool.Close()
	c := join(t, pool, p.onHTTP(t), mcpclient.ShareOptions{})
	testkit.Equal(t, names(testkit.Must(c.Show(t.Context()))), "t")
	testkit.Equal(t, c.items(mcpclient.Prompts), `[{"name":"p"}]`)
	testkit.Contains(t, c.Listing().Capabilities, "prompts")
}

func TestUsersHearOfAServerThatGoesDownAndComesUp(t *testing.T) {
	t.Parallel()
	cfg := new(puppet).onStdio()
	var broken atomic.Bool
	works := cfg.Serve
	cfg.Serve = func(ctx context.Context, in io.Reader, out io.Writer) error {
		if broken.Load() {
			return errors.New("broken")
		}
		return works(ctx, in, out)
	}
	var news inbox
	c := join(t, newPool(t), cfg, mcpclient.ShareOptions{Notify: news.notify})
	testkit.Must(c.Show(t.Context()))
	for i, down := range []bool{true, false} {
		broken.Store(down)
		c.Restart()
		testkit.Eventually(t, "the change", func() bool { return news.count("tools/list_changed") == i+1 })
	}
	testkit.Equal(t, names(c.Listing()), "t")
}

func TestPrivateCopiesDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	journal := filepath.Join(t.TempDir(), "journal")
	cfg := mcpclient.Config{Name: "s"}
	cfg.Command, cfg.Args = fakemcp.Command("-journal", journal)
	ann, bob := join(t, pool, cfg, mcpclient.ShareOptions{Private: "ann"}), join(t, pool, cfg, mcpclient.ShareOptions{Private: "bob"})
	go func() { _, _ = ann.call("write", `{"tag":"long","ms":600000}`) }()
	testkit.Await(t, journal, "start long")
	testkit.Must(bob.call("write", `{"tag":"short"}`))
	testkit.Contains(t, testkit.Read(journal), "!end long")
}

func TestPrivateCopies(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	cfg := mcpclient.Config{Name: "s"}
	cfg.Command, cfg.Args = fakemcp.Command()
	shared := pool.Join(cfg, mcpclient.ShareOptions{})
	ann, bob := join(t, pool, cfg, mcpclient.ShareOptions{Private: "ann"}), join(t, pool, cfg, mcpclient.ShareOptions{Private: "bob"})
	want := names(testkit.Must(ann.Show(t.Context())))
	testkit.Eventually(t, "a listing for the others", func() bool { return shared.Listing() != nil })
	testkit.Equal(t, names(testkit.Must(bob.Show(t.Context()))), want)
	testkit.Equal(t, bob.items(mcpclient.Prompts), "[]")
	testkit.Equal(t, len(pool.Processes()), 1)

	testkit.Must(bob.call("write", `{"tag":"b"}`))
	testkit.Equal(t, len(pool.Processes()), 2)
	before := bob.Status().PID
	ann.Close()
	testkit.Equal(t, len(pool.Processes()), 1)
	testkit.Expect(t, pool.Processes()[0].Private, "a private process first, got %+v", pool.Processes())

	shared.Restart()
	testkit.Must(bob.Ready(t.Context()))
	testkit.Differs(t, bob.Status().PID, before)
}
