package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestOneProjectsScriptsHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	const slots = 64
	u := newUser(t)
	u.configure(object{"a": u.following()}, nil)
	release := u.home + "/release"
	code := fmt.Sprintf(`await tools.a__read({tag: "held", until: %q})`, release)
	l := u.dial()
	for id := range slots {
		l.send(id, "script", encode(object{"code": code}))
	}
	testkit.Eventually(t, "every slot to be taken", func() bool {
		return strings.Count(testkit.Read(u.journal), "start held") == slots
	})
	waiting := u.piping("return 6 * 7").start("script", "-")
	waiting.says("the script waits for one of the 64")
	u.folder("other").piping("return 6 * 7").start("script", "-").ends(0, "42", "!waits")
	testkit.Write(t, release, "")
	waiting.ends(0, "42")
}

// longResult has one stored, and returns its id.
func (u *user) longResult() string {
	answer := u.piping(useBlock("a__big", `{"tag":"x","n":50000}`)).ok("exec")
	_, rest, _ := strings.Cut(answer, `with id \"`)
	return rest[:26]
}

func TestOneProjectsLimitsClearOnlyItsResults(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	read := func(u *user, id string) *process {
		return u.start("call", "bridge__read_result", "id="+id, "offset=49990")
	}
	roomy := u.project("roomy", object{}, nil)
	users, roomys := u.longResult(), roomy.longResult()
	tight := u.project("tight", object{}, object{"limits": object{"resultsBytes": 60_000}})
	first, second := tight.longResult(), tight.longResult()
	read(tight, first).exits(1)
	read(tight, second).exits(0, "xEND")
	read(u, users).exits(0, "xEND")
	read(roomy, roomys).exits(0, "xEND")

	u.play(standin.Use("a__big", `{"tag":"x","n":50000}`), done)
	roomy.ok("ask", "go")
	testkit.Equal(t, u.storedResults(), 4)
	u.ok("history", "delete", roomy.latestID())
	testkit.Equal(t, u.storedResults(), 3)
}

func TestThrowawayDirectoriesLeaveLittleBehind(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	sockets := filepath.Dir(u.status().Socket)
	count := func(folder string) int { return len(testkit.Must(os.ReadDir(folder))) }
	for i := range 25 {
		throwaway := u.folder(fmt.Sprint("throwaway", i))
		throwaway.ok("status")
		throwaway.ok("stop")
		testkit.Contains(t, throwaway.ok("logs"), "stopped")
	}
	// The daemon's socket and the first scope's two, with their locks.
	testkit.Equal(t, count(sockets), 6)
	// The first scope's log, the last one's, 20 more, and daemon.crash.
	testkit.Equal(t, count(u.home+"/.local/state/mcpbridge/logs"), 23)
	testkit.Contains(t, u.ok("logs"), "started")

	u.killDaemon()
	u.folder("next").ok("status")
	u.ok("stop", "--all")
	testkit.Equal(t, count(sockets), 0)
}
