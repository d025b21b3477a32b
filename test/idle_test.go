package test

import (
	"slices"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// These tests connect first and shorten limits.idle afterwards, so that no scope closes before it has a client.
func shortIdle() object { return object{"limits": object{"idle": "200ms"}} }

func TestAServerThatHasOnlyReadStopsWhenIdle(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := object{"writer": u.fake(), "reader": u.fake()}
	u.configure(servers, nil)
	client := u.dial()
	daemon := u.status().PID
	u.ok("call", "writer__write")
	writer := u.pidOf("writer")

	u.configure(servers, shortIdle())
	reader := u.pidOf("reader")
	gone(t, reader)
	running(t, "the server that has written", writer)
	testkit.Eventually(t, "the state idle", func() bool { return u.statusOf("reader").State == "idle" })
	testkit.Equal(t, u.statusOf("reader").Error, "")
	slowRead := callParams("reader__read", object{"tag": "slowly", "ms": 1000})
	testkit.Contains(t, client.call("tools/call", slowRead), "did slowly")
	same(t, "the server that has written", writer, u.pidOf("writer"))

	testkit.Equal(t, client.Close(), nil)
	gone(t, writer, daemon)
}

func TestAServerThatHasWrittenLivesAsLongAsThatScope(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := object{"shared": u.fake(), "files": u.following()}
	u.configure(servers, nil)
	writing := u.folder("writing")
	reading := u.folder("reading")
	client := writing.dial()
	reading.dial()
	daemon := reading.status().PID
	writing.ok("call", "shared__write")

	u.configure(servers, shortIdle())
	shared := reading.pidOf("shared")
	gone(t, writing.pidOf("files"))
	running(t, "the server that has written", shared)

	testkit.Equal(t, client.Close(), nil)
	gone(t, shared)
	all := reading.statusOfAll()
	same(t, "the daemon, which still has a client", daemon, all.PID)
	testkit.Eventually(t, "the end of the scope with no client", func() bool {
		open := reading.statusOfAll().Scopes
		return !slices.ContainsFunc(open, func(scope scopeStatus) bool { return scope.Dir == writing.dir })
	})
}

func TestAServiceOutlivesItsIdleServers(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, shortIdle())
	service, url := u.serve()
	gone(t, u.pidOf("a"))
	testkit.Equal(t, post(t, url+"/healthz", ""), "ok\n")
	same(t, "the daemon", service.Process.Pid, u.status().PID)
}
