package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func TestMain(m *testing.M) {
	fakemcp.Main()
	testkit.FindSystemTools()
	testkit.Seed()
	testkit.OverlapWaits()
	if len(os.Args) > 1 && os.Args[1] == "modern" {
		serveModern()
	}
	goleak.VerifyTestMain(m)
}

type client struct {
	*mcpclient.Server
	t       *testing.T
	journal string
}

func open(t *testing.T, cfg mcpclient.Config) *client {
	c := &client{Server: mcpclient.New(cfg, mcpclient.Options{SignIns: store.Dir(t.TempDir()).SignIns()}), t: t}
	t.Cleanup(c.Close)
	return c
}

func fake(t *testing.T, cfg mcpclient.Config, flags ...string) *client {
	journal := filepath.Join(t.TempDir(), "journal")
	cfg.Name = "s"
	cfg.Command, cfg.Args = fakemcp.Command(append(flags, "-journal", journal)...)
	c := open(t, cfg)
	c.journal = journal
	return c
}

func (c *client) try(ctx context.Context, name, arguments string, call mcpclient.Call) (string, error) {
	listing, err := c.Ready(ctx)
	if err != nil {
		return "", err
	}
	call.Tool = listing.Tools[slices.IndexFunc(listing.Tools, func(t *mcpclient.Tool) bool { return t.Name == name })]
	call.Arguments, call.ReadOnly = []byte(arguments), call.Tool.ReadOnly
	result, err := c.Call(ctx, call)
	return string(result), err
}

func (c *client) call(name, arguments string) (string, error) {
	return c.try(c.t.Context(), name, arguments, mcpclient.Call{})
}

func (c *client) has(name string) bool {
	listing, err := c.Ready(c.t.Context())
	return err == nil && slices.ContainsFunc(listing.Tools, func(t *mcpclient.Tool) bool { return t.Name == name })
}

func TestEveryHandshake(t *testing.T) {
	for _, flags := range []string{"-version 2024-11-05", "-version 2025-03-26", "-version 2025-06-18 -probe exit", "-version 2025-11-25 -probe ignore"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			c := fake(t, mcpclient.Config{}, strings.Fields(flags)...)
			const result = `{"z":9007199254740993,"content":[{"type":"next-year"}]}`
			testkit.Equal(t, testkit.Must(c.call("raw", `{"result":`+result+`}`)), result)
			testkit.Equal(t, c.Status().Protocol, strings.Fields(flags)[1])
		})
	}
}

func TestListings(t *testing.T) {
	t.Parallel()
	paged := fake(t, mcpclient.Config{}, "-page", "2", "-instructions", "Be kind.")
	listing := testkit.Must(paged.Ready(t.Context()))
	testkit.Equal(t, len(listing.Tools), 17)
	testkit.Equal(t, listing.Instructions, "Be kind.")
	testkit.Must(paged.call("grow", `{"tag":"newcomer"}`))
	testkit.Expect(t, paged.has("newcomer"), "the tool newcomer; the status is %+v", paged.Status())

	_, err := fake(t, mcpclient.Config{}, "-page", "2", "-stuck").Ready(t.Context())
	testkit.Fails(t, err, "cursor does not advance")
	_, err = fake(t, mcpclient.Config{MaxTools: 3}).Ready(t.Context())
	testkit.Fails(t, err, "limit of 3 tools")

	sloppy := testkit.Write(t, filepath.Join(t.TempDir(), "l.json"), `{"tools":[{"name":"a","inputSchema":{"required":true}},{"name":"a"},{},7]}`)
	listing = testkit.Must(fake(t, mcpclient.Config{}, "-listing", sloppy).Ready(t.Context()))
	testkit.Equal(t, fmt.Sprint(len(listing.Tools), len(listing.Skipped)), "1 3")
}

func TestACrashFailsItsCallAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := fake(t, mcpclient.Config{Env: map[string]string{"API_TOKEN": "hunter2"}})
	testkit.Must(c.call("spawn", `{"how":"setsid"}`)) // it holds the server's stdout open
	_, err := c.call("crash", `{"tag":"boom"}`)
	testkit.Fails(t, err, "exit status 3", "outcome is unknown", "state may be gone")
	testkit.Contains(t, strings.Join(c.Status().Stderr, "\n"), "fatal: boom [hidden-by-mcpbridge]")
	testkit.Contains(t, testkit.Must(c.call("echo", `{"back":1}`)), "back")
	testkit.Equal(t, strings.Count(testkit.Read(c.journal), "start boom"), 1)
}

func TestAFailingStartBacksOff(t *testing.T) {
	t.Parallel()
	starts := filepath.Join(t.TempDir(), "starts")
	c := open(t, mcpclient.Config{Name: "s", Command: "sh", Args: []string{"-c", `echo >>"$0"; echo no licence >&2; exit 7`, starts}})
	for range 200 {
		_, err := c.Ready(t.Context())
		testkit.Fails(t, err, "exit status 7")
	}
	testkit.Below(t, len(testkit.Read(starts)), 20)
	testkit.Contains(t, fmt.Sprint(c.Status()), "failed", "no licence")
	testkit.Eventually(t, "another try", func() bool {
		_, _ = c.Ready(t.Context())
		return c.Status().Restarts > 0
	})
}

func TestTimeouts(t *testing.T) {
	t.Parallel()
	_, err := fake(t, mcpclient.Config{StartTimeout: 50 * time.Millisecond}, "-delay", "1m").Ready(t.Context())
	testkit.Fails(t, err, "timed out", "startTimeout")

	c := fake(t, mcpclient.Config{Timeout: time.Second, MaxTimeout: 3 * time.Second})
	_, err = c.call("read", `{"tag":"a","ms":60000}`)
	testkit.Is(t, err, mcpclient.ErrTimeout)
	testkit.Await(t, c.journal, "cancelled a")
	testkit.Contains(t, testkit.Must(c.call("progress", `{"n":26,"ms":50}`)), "done")
	_, err = c.call("progress", `{"n":2000,"ms":50}`)
	testkit.Fails(t, err, "maxTimeout")
}

func TestAWriteHasTheServerToItself(t *testing.T) {
	t.Parallel()
	c := fake(t, mcpclient.Config{})
	gate := filepath.Join(t.TempDir(), "gate")
	ctx, giveUp := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	calls.Go(func() {
		_, err := c.try(ctx, "write", fmt.Sprintf(`{"tag":"w","how":"late","until":%q}`, gate), mcpclient.Call{})
		testkit.Contains(t, fmt.Sprint(err), "outcome is unknown")
	})
	testkit.Await(t, c.journal, "start w")
	impatient := mcpclient.Call{Timeout: 20 * time.Millisecond}
	_, err := c.try(t.Context(), "read", `{"tag":"never"}`, impatient)
	testkit.Fails(t, err, "not run", "behind a call to write")
	giveUp()
	calls.Wait()
	testkit.Must(c.call("read", `{"tag":"r"}`)) // reads go on
	_, err = c.try(t.Context(), "write", `{"tag":"never"}`, impatient)
	testkit.Fails(t, err, "not run", "was given up", "restarting the server", "!mcpbridge")
	testkit.Write(t, gate, "")
	testkit.Must(c.call("write", `{"tag":"next"}`))
	testkit.Contains(t, testkit.Read(c.journal), "start w\nstart r\nend r\nend w\nstart next\n", "!never")
}

func TestQuestions(t *testing.T) {
	t.Parallel()
	person := func() mcpclient.Call {
		return mcpclient.Call{Caller: new(int), Elicit: func(context.Context, json.RawMessage) (json.RawMessage, error) {
			return []byte(`{"action":"accept","content":{"size":3}}`), nil
		}}
	}
	c := fake(t, mcpclient.Config{})
	testkit.Contains(t, testkit.Must(c.try(t.Context(), "elicit", `{}`, person())), `{\"size\":3,\"colour\":\"red\"}`)
	testkit.Contains(t, testkit.Must(c.call("elicit", `{}`)), "decline")

	shared := fake(t, mcpclient.Config{Parallel: true})
	var calls sync.WaitGroup
	for range 2 { // with two callers in flight, no one can tell whose question it is
		calls.Go(func() {
			testkit.Contains(t, testkit.Must(shared.try(t.Context(), "elicit", `{"n":2}`, person())), "decline")
		})
	}
	calls.Wait()
}

func TestEnvironmentIsClean(t *testing.T) {
	t.Setenv("SOME_SECRET", "leaked")
	t.Setenv("LC_ALL", "C")
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	c := fake(t, mcpclient.Config{Dir: dir, Env: map[string]string{"OWN": "yes"}})
	testkit.Contains(t, testkit.Must(c.call("env", `{}`)), "OWN=yes", "PATH=", "LC_ALL=C", "cwd="+dir, "!leaked")
}
