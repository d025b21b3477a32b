package test

import (
	"os"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func suspend(t *testing.T, pid int) {
	t.Helper()
	if pid <= 0 {
		t.Fatal("status shows no daemon")
	}
	testkit.Equal(t, syscall.Kill(pid, syscall.SIGSTOP), nil)
}

func TestCommandsSayThatTheDaemonIsSuspended(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake("-stubborn"), "cwd", ".")}, nil)
	server := u.pidOf("a")
	client := u.lineClient(false, "{}")
	daemon := u.status().PID
	suspend(t, daemon)
	request := client.send("tools/call", toolParams("a__write", "{}"))
	for _, p := range []*process{
		u.start("call", "a__echo", "--timeout", "1s"),
		u.start("status", "--all"),
		u.start("stop"),
		u.start("mcp"),
		u.folder("other").start("tools"),
	} {
		p.ends(1, "no sign of life", "mcpbridge stop --all")
	}
	testkit.Contains(t, client.answer(request), "no sign of life", "outcome of any call is unknown")

	// Reading this project's config would never end.
	hung := u.folder("hung")
	testkit.Equal(t, syscall.Mkfifo(hung.dir+"/.mcp.json", 0o600), nil)
	hung.start("stop", "--all").ends(0, "!No daemon")
	testkit.Expect(t, !alive(daemon), "the process %d to have ended", daemon)
	testkit.Expect(t, !alive(server), "the process %d to have ended", server)
	u.ok("call", "a__echo")
}

func TestASlowCallIsNotTakenForASuspendedDaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	command := u.start("call", "a__read", "tag=slow", "ms=6500")
	testkit.Contains(t, u.lineClient(false, "{}").call("a__read", `{"tag":"slow","ms":6500}`), "did slow")
	command.exits(0, "did slow")
}

func TestStopAllEndsADaemonThatNoLongerListens(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	status := u.status()
	call := u.start("call", "a__write", "tag=w", "until=/never")
	testkit.Await(t, u.journal, "start w")
	testkit.Equal(t, syscall.Kill(status.PID, syscall.SIGTERM), nil)
	testkit.Eventually(t, "the end of the socket", func() bool {
		_, err := os.Lstat(status.Socket)
		return err != nil
	})
	suspend(t, status.PID)
	u.start("stop", "--all").ends(0)
	testkit.Expect(t, !alive(status.PID), "the process %d to have ended", status.PID)
	testkit.Expect(t, !alive(u.pids()[0]), "the process %d to have ended", u.pids()[0])
	call.ends(1)
}
