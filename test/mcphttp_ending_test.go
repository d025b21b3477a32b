package test

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var goroutinesLine = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func (c *rawClient) daemonsGoroutines() int {
	metrics := c.at(strings.TrimSuffix(c.url, "mcp")+"metrics").send(http.MethodGet, "").whole()
	return testkit.Must(strconv.Atoi(goroutinesLine.FindStringSubmatch(metrics)[1]))
}

// subscribable is a server that notes each message in the journal.
func (u *user) subscribable() object {
	return object{"command": "sh", "args": []string{"-c", `tee -a "$LOG" | "$0"`, npm(u.t, "mcp-server-everything")},
		"env": object{"LOG": u.home + "/messages"}}
}

func TestMCPClientsThatVanishLeaveNothing(t *testing.T) {
	t.Parallel()
	const uri = "demo://resource/static/document/architecture.md"
	u := newUser(t)
	u.configure(object{"own": set(u.fake(), "perClient", true), "e": u.subscribable()}, nil)
	_, c := u.serveMCP()
	u.ok("tools")

	own := c.at(c.url + "/own").inSession()
	streams := []*rawAnswer{own.listen(), c.at(c.url + "/e").inSession().listen(uri), c.at(c.url + "/e").listen(uri)}
	pid := pidIn(t, own.call("env", object{}))
	testkit.Await(t, u.home+"/messages", "resources/subscribe")
	for _, stream := range streams {
		stream.hangUp()
	}
	gone(t, pid)
	testkit.Await(t, u.home+"/messages", "resources/unsubscribe")
}

func TestMCPSessionsAndQuestionsExpire(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"limits": object{"idle": "3s", "approval": "1s"}})
	_, c := u.serveMCP()
	c.call("a__echo", object{})
	before := c.daemonsGoroutines()
	const clients = 30
	for range clients {
		c.inSession().listen().hangUp()
		c.listen().hangUp()
		c.takingQuestions().beginCall("a__write", object{"tag": "x"}).requestState()
	}
	testkit.Eventually(t, "the end of the clients' goroutines", func() bool {
		return c.daemonsGoroutines() < before+clients/6
	})
	testkit.Equal(t, u.writesOfX(), 0)
}

// waitingStreams opens all that may wait for ever, and parks a call.
func (c *rawClient) waitingStreams() []*rawAnswer {
	c = c.takingQuestions()
	c.beginCall("a__write", object{"tag": "x"}).requestState()
	asked := c.inSession().beginCall("a__write", object{"tag": "x"}).await("elicitation/create")
	return []*rawAnswer{asked, c.listen(), c.inSession().listen()}
}

func TestMCPStreamsDoNotHoldTheDaemon(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*user, *process){
		"stop":    func(u *user, _ *process) { u.start("stop").ends(0) },
		"SIGTERM": func(_ *user, daemon *process) { _ = daemon.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, object{"limits": object{"drain": "1h"}})
			daemon, c := u.serveMCP()
			streams := c.waitingStreams()
			end(u, daemon)
			daemon.ends(0)
			for _, stream := range streams {
				stream.is(http.StatusOK)
			}
			testkit.Equal(t, u.writesOfX(), 0)
		})
	}
}

func TestMCPAfterStopOfItsScope(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	daemon, c := u.serveMCP()
	other := u.project("other", object{"b": u.fake()}, nil)
	other.ok("call", "b__echo")
	for range 3 {
		session := c.inSession()
		streams := c.waitingStreams()
		u.start("stop").ends(0)
		for _, stream := range streams {
			stream.is(http.StatusOK)
		}
		running(t, "the daemon", daemon.Process.Pid)
		session.send(http.MethodGet, "").is(http.StatusNotFound) // as a client does by itself
		testkit.Equal(t, len(other.statusOfAll().Scopes), 1)
		session.listTools().is(http.StatusNotFound)
		testkit.Contains(t, c.call("a__echo", object{"tag": "again"}), "again")
	}
}

func TestMCPStreamsEndWithTheirToken(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": set(onlyA(), "token", "ci-token")})
	_, owner := u.serveMCP()
	ci := owner.withToken("ci-token")
	streams := []*rawAnswer{ci.listen(), ci.inSession().listen()}
	owners := owner.listen()

	u.withProfiles(object{"ci": set(onlyA(), "token", "another-token")})
	for _, stream := range streams {
		testkit.Eventually(t, "the stream's end", stream.ended)
	}
	testkit.Expect(t, !owners.ended(), "the owner's stream to go on")
}
