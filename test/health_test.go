package test

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// forever is the input of a call that outlasts any test.
const forever = `{"tag":"forever","ms":120000}`

func TestAHungServerIsFoundByAPing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout string
		call    []string
	}{
		"a read passes the server's timeout":  {"1s", []string{"call", "a__read", forever}},
		"a write passes the server's timeout": {"1s", []string{"call", "a__write", forever}},
		"a read passes --timeout":             {"1m", []string{"call", "a__read", forever, "--timeout", "1s"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.configure(object{"a": set(u.fake("-serial"), "timeout", c.timeout)}, nil)
			hung := u.pidOf("a")
			u.start(c.call...).ends(1, "timed out")
			testkit.Eventually(t, "the failed ping in status", func() bool {
				time.Sleep(100 * time.Millisecond) // each look is a process
				return strings.Contains(u.statusOf("a").Error, "ping")
			})
			distinct(t, "the server, before and after", hung, u.pidOf("a"))
			gone(t, hung)
			testkit.Equal(t, u.order(), "start forever")
		})
	}
}

func TestAnErrorIsAnAnswerToAPing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake("-no-ping"), "timeout", "1s")}, nil)
	pid := u.pidOf("a")
	u.start("call", "a__read", forever).ends(1, "timed out")
	testkit.Await(t, u.journal, "refused a ping")
	testkit.Contains(t, u.statusOf("a").Error, "!ping")
	same(t, "the server, before and after", pid, u.pidOf("a"))
}

func TestAWriteWithinItsLimitOutlivesAFailedPing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake("-serial"), "parallel", true)}, nil)
	write := u.start("call", "a__write", "tag=long", "ms=7000") // long enough for a ping to fail
	testkit.Await(t, u.journal, "start long")
	u.start("call", "a__echo", "--timeout", "500ms").ends(1)
	write.ends(0, "did long")
}

func TestReadsThatQueueInsideAServer(t *testing.T) {
	t.Parallel()
	// Each read is well within the timeout, and all ten together are far beyond it.
	timeouts := func(t *testing.T, maxTimeout string) (count int) {
		u := newUser(t)
		limits := object{"timeout": "1s", "maxTimeout": maxTimeout}
		u.configure(object{"a": u.fake("-serial")}, object{"limits": limits})
		u.ok("call", "a__echo")
		l := u.dial()
		for n := range 10 {
			l.send(n, "tools/call", callParams("a__read", object{"tag": "r", "ms": 250}))
		}
		for range 10 {
			if answer := l.next(); !strings.Contains(answer, "did r") {
				testkit.Contains(t, answer, "timed out")
				count++
			}
		}
		return count
	}
	t.Run("wait their turn", func(t *testing.T) {
		t.Parallel()
		if count := timeouts(t, "5m"); count > 0 {
			t.Errorf("%d of 10 reads timed out while the server was working through them", count)
		}
	})
	t.Run("end at maxTimeout", func(t *testing.T) {
		t.Parallel()
		if timeouts(t, "1500ms") == 0 {
			t.Error("no read timed out, though the last ones waited past maxTimeout")
		}
	})
}

func TestAServerThatFailsSlowlyDelaysOneListing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	body := `sleep 0.3; while [ -e hold ]; do sleep 1; done; exit 1`
	slow := object{"command": "sh", "args": []string{"-c", body}, "cwd": u.home, "startTimeout": "5m"}
	u.configure(object{"a": u.fake(), "slow": slow}, nil)
	u.start("tools").ends(0, "a__echo", "exit status 1")

	// From here on a start never ends, and neither does a command that waits for one.
	testkit.Write(t, u.home+"/hold", "")
	time.Sleep(500 * time.Millisecond) // past the back-off, so that another start is due
	u.start("tools").ends(0, "a__echo", "slow")
	u.start("ask", "go").ends(0, "Done.")
	u.start("call", "a__echo").ends(0)
}

func TestATimeoutCoversTheServersStart(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]string{
		"ask":  {"ask", "go", "--timeout", "300ms"},
		"call": {"call", "a__write", "--timeout", "300ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			testkit.Write(t, u.home+"/hold", "")
			u.configure(object{"a": set(u.fake("-hold", "start"), "startTimeout", "5m")}, nil)
			u.start(command...).ends(1)
			testkit.Equal(t, u.statusOf("a").State, "starting")
		})
	}
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakMegabytes(t *testing.T, pid int) int {
	t.Helper()
	match := peakLine.FindStringSubmatch(testkit.Read(fmt.Sprintf("/proc/%d/status", pid)))
	if match == nil {
		t.Fatalf("process %d has ended", pid)
	}
	return testkit.Must(strconv.Atoi(match[1])) >> 10
}

func TestAServerThatFloodsPingsAndReadsNothing(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it reads the daemon's memory from /proc")
	}
	u := newUser(t)
	u.configure(object{"a": u.fake(), "flood": u.fake("-flood", "2s")}, nil)
	u.ok("call", "a__echo")
	flooder := u.pidOf("flood")
	daemon := u.status().PID
	before := peakMegabytes(t, daemon)

	// Its own answer may be lost in the flood, and the server may be ended for it.
	_ = u.start("call", "flood__deaf", "--timeout", "2s").Wait()
	u.start("call", "a__echo").ends(0)
	testkit.Eventually(t, "the end of the flood", func() bool {
		return strings.Contains(testkit.Read(u.journal), "flooded") || !alive(flooder)
	})
	if grown := peakMegabytes(t, daemon) - before; grown > 64 {
		t.Errorf("the daemon grew by %d MB", grown)
	}
}
