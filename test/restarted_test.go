package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// The model chooses a scratch database, and later wipes whichever is chosen. A server that has
// started again in between has forgotten the choice.
var (
	useScratch = standin.Use("a__write", `{"tag":"scratch"}`)
	wipe       = standin.Use("a__write", `{"tag":"wipe"}`)
	wipeAgain  = standin.Use("a__write", `{"tag":"again"}`)
)

// sessions is an HTTP server whose one tool, write, tells the session that it ran in.
type sessions struct {
	*httptest.Server
	opened, expired, calls atomic.Int64
}

func startSessions(t *testing.T) *sessions {
	s := new(sessions)
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *sessions) expire() { s.expired.Store(s.opened.Load()) }

func (s *sessions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	answer := func(key, value string) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%q:%s}`, request.ID, key, value)
	}
	session, _ := strconv.ParseInt(r.Header.Get("Mcp-Session-Id"), 10, 64)
	switch {
	case request.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.opened.Add(1)))
		answer("result", `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`)
	case session != 0 && session <= s.expired.Load():
		w.WriteHeader(http.StatusNotFound)
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case request.Method == "tools/list":
		answer("result", `{"tools":[{"name":"write","inputSchema":{"type":"object"}}]}`)
	case request.Method == "tools/call":
		s.calls.Add(1)
		answer("result", fmt.Sprintf(`{"content":[{"type":"text","text":"in session %d"}]}`, session))
	default:
		answer("error", `{"code":-32601,"message":"Method not found"}`)
	}
}

// askAround runs `ask --yes` on turns, and calls between once the first turn's calls are answered.
func (u *user) askAround(between func(), turns ...standin.Turn) {
	u.t.Helper()
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	var requests atomic.Int64
	script := standin.Script(turns...)
	u.api.Play(func(request *standin.Request) standin.Turn {
		if requests.Add(1) == 2 {
			<-resumed
		}
		return script(request)
	})
	p := u.start("ask", "go", "--yes")
	testkit.Eventually(u.t, "the first turn's results", func() bool { return requests.Load() == 2 })
	between()
	resume()
	p.ends(0)
}

// kill ends a fake server, and waits until the daemon knows.
func (u *user) kill(server string) {
	u.t.Helper()
	pid := u.pidOf(server)
	testkit.Equal(u.t, syscall.Kill(pid, syscall.SIGKILL), nil)
	testkit.Eventually(u.t, "the server's death in status", func() bool {
		status := u.statusOf(server)
		return status.State != "ready" || status.PID != pid
	})
}

// modelRead compares all the results in the last request, in order, with want. There "restarted"
// stands for the notice that a call was not run as its server was restarted.
func (u *user) modelRead(want ...string) {
	u.t.Helper()
	var got []string
	for _, message := range u.lastRequest().Messages {
		for _, part := range message.Content {
			if part.Type != "tool_result" {
				continue
			}
			text := part.Content.String()
			if part.IsError && strings.HasPrefix(text, "not run") && strings.Contains(text, "was restarted") {
				text = "restarted"
			}
			got = append(got, text)
		}
	}
	testkit.Equal(u.t, strings.Join(got, " | "), strings.Join(want, " | "))
}

func TestTheModelIsToldOfARestartBeforeItWrites(t *testing.T) {
	t.Parallel()
	t.Run("the server dies between calls", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		u.askAround(func() { u.kill("a") }, useScratch, wipe, wipeAgain, done)
		u.modelRead("did scratch", "restarted", "did again")
		testkit.Contains(t, u.order(), "!wipe")
	})
	t.Run("each write of the turn to that server, and no other call", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
		turn := standin.Use(
			"a__read", `{"tag":"read"}`,
			"a__write", `{"tag":"wipe 1"}`,
			"b__write", `{"tag":"other"}`,
			"a__write", `{"tag":"wipe 2"}`,
		)
		u.askAround(func() { u.ok("restart", "a") }, useScratch, turn, wipeAgain, done)
		u.modelRead("did scratch", "did read", "restarted", "did other", "restarted", "did again")
		testkit.Contains(t, u.order(), "!wipe")
	})
	t.Run("a read of the new process comes first", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		read := standin.Use("a__read", `{"tag":"read"}`)
		u.askAround(func() { u.ok("restart", "a") }, useScratch, read, wipe, wipeAgain, done)
		u.modelRead("did scratch", "did read", "restarted", "did again")
	})
	t.Run("the entry is edited", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		u.play(useScratch, done, wipe, wipeAgain, done)
		u.ok("ask", "go", "--yes")
		u.configure(object{"a": set(u.fake(), "env", object{"MODE": "edited"})}, nil)
		u.ok("ask", "go on", "--yes", "--continue")
		u.modelRead("did scratch", "restarted", "did again")
	})
	t.Run("the HTTP session expires", func(t *testing.T) {
		t.Parallel()
		remote := startSessions(t)
		u := newUser(t)
		u.configure(object{"a": object{"url": remote.URL}}, nil)
		u.askAround(remote.expire, useScratch, wipe, wipeAgain, done)
		u.modelRead("in session 1", "restarted", "in session 2")
		testkit.Equal(t, remote.calls.Load(), 2)
	})
	t.Run("ask --continue after the daemon's restart", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		u.play(useScratch, done, wipe, wipeAgain, done)
		u.ok("ask", "go", "--yes")
		u.ok("stop")
		u.ok("ask", "go on", "--yes", "--continue")
		u.modelRead("did scratch", "restarted", "did again")
	})
	t.Run("across two requests to the endpoint", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, object{"permissions": object{"allow": []string{"a__write"}}})
		_, url := u.serve()
		request := testkit.Decode[object](t, toolsetRequest("a"))
		converse := func(turns ...standin.Turn) {
			u.play(turns...)
			answer := testkit.Decode[object](t, post(t, url+"/v1/messages", encode(request)))
			request["messages"] = append(request["messages"].([]any),
				object{"role": "assistant", "content": answer["content"]},
				object{"role": "user", "content": "go on"})
		}
		converse(useScratch, done)
		converse(useScratch, done)
		u.ok("restart", "a")
		converse(wipe, wipeAgain, done)
		converse(wipeAgain, done)
		u.modelRead("did scratch", "did scratch", "restarted", "did again", "did again")
	})
}

func TestNoOneElseIsToldOfARestart(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	l := u.dial()
	block := useBlock("a__write", `{"tag":"w"}`)
	for name, write := range map[string]func(*user) string{
		"call":           func(u *user) string { return u.ok("call", "a__write", "tag=w") },
		"exec":           func(u *user) string { return u.piping(block).ok("exec") },
		"socket execute": func(*user) string { return l.call("tools/execute", `{"content":[`+block+`]}`) },
		"a new conversation": func(u *user) string {
			u.play(standin.Use("a__write", `{"tag":"w"}`), done)
			u.ok("ask", "go", "--yes")
			return u.lastRequest().Last().String()
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := u.on(t)
			write(u)
			u.ok("restart", "a")
			testkit.Contains(t, write(u), "did w")
		})
	}
	t.Run("a conversation whose server has run all along", func(t *testing.T) {
		u := u.on(t)
		u.play(useScratch, done, wipe, done)
		u.ok("ask", "go", "--yes")
		u.ok("ask", "go on", "--yes", "--continue")
		u.modelRead("did scratch", "did wipe")
	})
}
