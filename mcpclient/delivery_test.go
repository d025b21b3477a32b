package mcpclient_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

func behind(t *testing.T, transport string) (*front, *client) {
	f := newFront(transport)
	c := open(t, mcpclient.Config{Name: "s", URL: serve(t, f)})
	testkit.Must(c.Ready(t.Context()))
	return f, c
}

func note(tag string) (name, arguments string) { return "note", fmt.Sprintf(`{"tag":%q}`, tag) }

// drawFault picks a stage of the exchange, and a way for it to fail there.
func drawFault(t *rapid.T, f *front, web *httptest.Server) fault {
	const misleading = "Bad Request: no valid session; not run"
	anyStatus := rapid.SampledFrom([]int{400, 401, 403, 404, 405, 408, 413, 429, 500, 502, 503, 504})
	broken := rapid.Bool().Draw(t, "broken")
	switch rapid.SampledFrom([]string{"before", "refused", "ran", "ran, refused", "answering", "resuming", "crash"}).Draw(t, "stage") {
	case "before":
		return hangUp
	case "refused":
		return refuse(anyStatus.Draw(t, "status"), misleading)
	case "ran":
		return afterRunning(hangUp)
	case "ran, refused":
		return afterRunning(refuse(rapid.SampledFrom([]int{400, 404, 409, 422, 500, 502, 504}).Draw(t, "status"), misleading))
	case "answering":
		return cutAfter(rapid.IntRange(0, 200).Draw(t, "bytes"), broken)
	case "resuming":
		return f.resumeLater(broken, refuse(anyStatus.Draw(t, "status"), misleading))
	}
	return afterRunning(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.restart()
		go web.CloseClientConnections()
		hangUp(w, r, next)
	})
}

func TestNoCutRunsAToolTwiceOrDeniesThatItRan(t *testing.T) {
	t.Parallel()
	withSignIns := mcpclient.Options{SignIns: store.Dir(t.TempDir()).SignIns()}
	rapid.Check(t, func(t *rapid.T) {
		f := newFront(rapid.SampledFrom([]string{modern, sessions, legacy}).Draw(t, "transport"))
		web := httptest.NewServer(f)
		defer web.Close()
		opts := rapid.SampledFrom([]mcpclient.Options{{}, withSignIns}).Draw(t, "options")
		s := mcpclient.New(mcpclient.Config{Name: "s", URL: web.URL}, opts)
		defer s.Close()
		tool := testkit.Must(s.Ready(t.Context())).Tools[0]

		var outcomes []error
		for i := range rapid.IntRange(1, 3).Draw(t, "calls") {
			if rapid.Bool().Draw(t, "restarted before") {
				f.restart()
			}
			// The second is for a call that is sent again.
			f.fail("tools/call", drawFault(t, f, web), drawFault(t, f, web))
			_, arguments := note(fmt.Sprint(i))
			_, err := s.Call(t.Context(), mcpclient.Call{Tool: tool, Arguments: []byte(arguments)})
			outcomes = append(outcomes, err)
		}
		for i, err := range outcomes {
			runs := f.ran(fmt.Sprint(i))
			denied := err != nil && strings.HasPrefix(err.Error(), "not run")
			if runs > 1 || denied && runs > 0 || err == nil && runs == 0 {
				t.Fatalf("call %d ran %d times, and ended with %v", i, runs, err)
			}
		}
	})
}

func TestARefusedCallIsSentOnceAndTheServersWordsAreKept(t *testing.T) {
	const rpc = `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"the words","data":9007199254740993}}`
	withID, withoutID := fmt.Sprintf(rpc, "$ID"), fmt.Sprintf(rpc, "null")
	const json, stream, noClaim = "application/json", "text/event-stream", "the server answered with"
	for name, test := range map[string]struct {
		fault fault
		want  string
	}{
		"400 about a session":     {refuse(400, "browser_session must be a UUID: the words"), noClaim},
		"404 from a tool":         {refuse(404, "the words"), noClaim},
		"400 without an id":       {answer(400, json, withoutID), "9007199254740993"},
		"403":                     {refuse(403, "the words"), "not run"},
		"403 from a tool":         {answer(403, json, withID), noClaim},
		"429":                     {answer(429, json, `{"error":"slow","detail":"the words"}`), "not run"},
		"500 without an id":       {answer(500, json, withoutID), "outcome is unknown"},
		"501":                     {refuse(501, "the words"), "outcome is unknown"},
		"502":                     {refuse(502, "the words"), "outcome is unknown"},
		"200 with exact data":     {answer(200, json, withID), "9007199254740993"},
		"200 without an id":       {answer(200, json, withoutID), noClaim},
		"200 with a text error":   {answer(200, json, `{"jsonrpc":"2.0","id":$ID,"error":"the words"}`), noClaim},
		"200 with a page":         {answer(200, "text/html", "<p>the words</p>"), "outcome is unknown"},
		"a stream without an id":  {answer(200, stream, "data: "+withoutID+"\n\n"), noClaim},
		"200 with another format": {answer(200, json, `{"detail":"the words"}`), "outcome is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, c := behind(t, sessions)
			f.fail("tools/call", test.fault)
			_, err := c.call(note("first"))
			testkit.Fails(t, err, "the words", test.want)
			testkit.Equal(t, f.ran("first"), 0) // a second sending would have run

			testkit.Must(c.call(note("second")))
			testkit.Equal(t, c.Status().Restarts, 0)
		})
	}
}

func TestAResultThatWasCutIsNotQuoted(t *testing.T) {
	t.Parallel()
	f, c := behind(t, sessions)
	f.fail("tools/call", answer(200, "application/json", `{"jsonrpc":"2.0","id":$ID,"result":{"content":"a secret`))
	_, err := c.call(note("cut"))
	testkit.Fails(t, err, "outcome is unknown", "!a secret")
}

func TestAForgottenSessionIsReplaced(t *testing.T) {
	for _, transport := range []string{sessions, legacy} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			f, c := behind(t, transport)
			f.restart()
			testkit.Must(c.call(note("after")))
			testkit.Equal(t, f.ran("after"), 1)
		})
	}
	t.Run("400, in words that do not say so", func(t *testing.T) {
		t.Parallel()
		f, c := behind(t, sessions)
		f.fail("tools/call", refuse(400, "Server not initialized"))
		f.fail("tools/list", refuse(400, "Server not initialized"))
		_, err := c.call(note("doubtful"))
		testkit.Fails(t, err, "outcome is unknown", "session expired", "!not run")
		testkit.Equal(t, f.ran("doubtful"), 0)
		testkit.Must(c.call(note("after")))
		testkit.Equal(t, c.Status().Restarts, 1)
	})
}

func TestAStreamIsResumed(t *testing.T) {
	for name, failures := range map[string][]fault{
		"at once":          nil,
		"after a 502, 429": {refuse(502, ""), refuse(429, "")},
		"after a hang-up":  {hangUp, hangUp},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, c := behind(t, sessions)
			f.fail("tools/call", f.resumeLater(true, failures...))
			testkit.Contains(t, testkit.Must(c.call(note("slow"))), "noted")
			testkit.Equal(t, f.ran("slow"), 1)
		})
	}
	t.Run("or else its outcome is unknown", func(t *testing.T) {
		t.Parallel()
		f, c := behind(t, sessions)
		f.fail("tools/call", f.resumeLater(false, refuse(404, "no such stream")))
		_, err := c.call(note("slow"))
		testkit.Fails(t, err, "outcome is unknown", "no such stream", "!not run")
		testkit.Equal(t, f.ran("slow"), 1)
	})
}

func TestASessionOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	f := newFront(sessions)
	web := httptest.NewServer(f)
	defer web.Close()
	c := open(t, mcpclient.Config{Name: "s", URL: web.URL})
	before := testkit.Must(c.Ready(t.Context())).Instance

	_ = web.Config.Close()
	testkit.Eventually(t, "a refused connection", func() bool {
		_, err := c.call(note("down"))
		return strings.HasPrefix(err.Error(), "not run")
	})
	testkit.Equal(t, c.Status().State, mcpclient.Failed)
	testkit.Fails(t, c.Ping(t.Context()), "connection refused")

	back := &http.Server{Handler: f} //nolint:gosec // on loopback
	defer back.Close()
	listener := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", web.Listener.Addr().String()))
	go func() { _ = back.Serve(listener) }()
	testkit.Must(c.call(note("up")))
	testkit.Equal(t, c.Status().State, mcpclient.Ready)
	testkit.Equal(t, c.Listing().Instance, before)
}

func TestARedirectThatDropsTheRequestIsNamed(t *testing.T) {
	t.Parallel()
	url := serve(t, http.RedirectHandler("/mcp/", http.StatusMovedPermanently))
	_, err := open(t, mcpclient.Config{Name: "s", URL: url + "/mcp"}).Ready(t.Context())
	testkit.Fails(t, err, "redirects to /mcp/", "final URL")
}
