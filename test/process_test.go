package test

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// inShell returns an entry that runs script, with entry's command line as "$@".
func inShell(script string, entry object) object {
	args := []string{"-c", script, "sh", entry["command"].(string)}
	return object{
		"command": "sh",
		"args":    append(args, entry["args"].([]string)...),
	}
}

// behindShell puts a wrapper before a server, as npx does.
func behindShell(entry object) object { return inShell(`"$@"; true`, entry) }

// spawned has server a start a process, and returns its pid.
func spawned(u *user, how string) int {
	return testkit.Must(strconv.Atoi(strings.TrimSpace(u.ok("call", "a__spawn", "how="+how))))
}

func killDaemon(u *user) {
	daemon := u.status().PID
	testkit.Equal(u.t, syscall.Kill(daemon, syscall.SIGKILL), nil)
	gone(u.t, daemon)
}

func TestServerBehindAWrapperSaves(t *testing.T) {
	t.Parallel()
	const (
		save      = `sleep 0.3; echo saved > "$HOME/state"`
		onSignal  = `(trap '` + save + `; exit' TERM; echo ready > "$HOME/state"; sleep 60 & wait) & `
		afterward = `"$@"; (` + save + `) &`
	)
	stop := func(u *user) { u.ok("stop") }
	for name, c := range map[string]struct {
		script string
		end    func(u *user)
	}{
		"the wrapper dies of SIGTERM":      {onSignal + `"$@"; sleep 60`, stop},
		"the wrapper exits with its input": {onSignal + `"$@"`, stop},
		"the server saves with no signal":  {`echo ready > "$HOME/state"; ` + afterward, stop},
		"the wrapper exits by itself":      {onSignal + `"$@"`, func(u *user) { u.start("call", "a__crash").exits(1) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.configure(object{"a": inShell(c.script, u.fake())}, nil)
			u.ok("call", "a__echo")
			testkit.Await(t, u.home+"/state", "ready")
			c.end(u)
			testkit.Await(t, u.home+"/state", "saved")
		})
	}
}

func TestDaemonHidesItsEnvironment(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	u := fakeUser(t, nil).with("HTTPS_PROXY=http://me:hunter2@127.0.0.1:1")
	testkit.Contains(t, u.ok("ask", "hello"), "Done.")
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", u.status().PID))
	if os.Geteuid() != 0 {
		testkit.Fails(t, err, "permission denied")
		return
	}
	testkit.Contains(t, environ, "HOME="+u.home, "!"+standin.Key, "!the-token", "!hunter2")
}
