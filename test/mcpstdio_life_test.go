package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func (u *user) killDaemon() {
	pid := u.status().PID
	testkit.Equal(u.t, syscall.Kill(pid, syscall.SIGKILL), nil)
	testkit.Eventually(u.t, "the end of its threads, which keep its sockets open", func() bool {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		return !alive(pid) && len(threads) <= 1
	})
}

func TestStdioOwnCopiesEndWithTheirClient(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := newUser(t)
		servers := object{"a": set(u.fake(), "perClient", true)}
		u.configure(servers, nil)
		closing, killed := u.lineClient(modern, "{}"), u.lineClient(modern, "{}")
		first, second := closing.pidOfA(), killed.pidOfA()
		distinct(t, "two clients", first, second)
		testkit.Equal(t, strings.Count(u.ok("status", "--all"), ", client "), 2)
		u.configure(set(servers, "b", u.fake()), nil)
		closing.hears(toolsChange)
		same(t, "after an edit", closing.pidOfA(), first)
		testkit.Equal(t, closing.in.Close(), nil)
		gone(t, first)
		same(t, "after the other's end", killed.pidOfA(), second)
		killed.send("tools/call", toolParams("a__write", `{"tag":"w","until":"/never"}`))
		testkit.Await(t, u.journal, "start w")
		testkit.Equal(t, killed.Process.Kill(), nil)
		gone(t, second)
	})
}

func TestStdioOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*user){
		"stop":    func(u *user) { u.ok("stop") },
		"kill":    (*user).killDaemon,
		"serve":   func(u *user) { u.serve() },
		"restart": func(u *user) { u.ok("restart", "a") },
	} {
		t.Run(name, func(t *testing.T) {
			inBothEras(t, func(t *testing.T, modern bool) {
				u := twoServers(t, nil)
				c := u.lineClient(modern, "{}")
				if !modern {
					c.ask("logging/setLevel", `{"level":"info"}`)
				}
				testkit.Expect(t, c.subscribe("mcpbridge://a/note://1"), "a subscription to mcpbridge://a/note://1")
				testkit.Contains(t, c.call("a__write", `{"tag":"1"}`), "did 1")
				end(u)
				testkit.Contains(t, c.call("a__write", `{"tag":"2"}`), "not run", "restarted")
				testkit.Contains(t, c.call("a__write", `{"tag":"2"}`), "did 2")
				testkit.Eventually(t, "a second subscription", func() bool {
					return strings.Count(testkit.Read(u.journal), "A resources/subscribe") >= 2
				})
				c.call("a__echo", oneUpdate)
				c.hears("notifications/resources/updated")
				const log = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":%q,"data":1}}`
				c.call("a__echo", fmt.Sprintf(`{"say":[`+log+","+log+`]}`, "debug", "error"))
				testkit.Contains(t, c.hears("notifications/message"), "error")
			})
		})
	}
}

func TestStdioResumesWhenItsServerIsBack(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := twoServers(t, nil)
		c := u.lineClient(modern, "{}", "a")
		testkit.Expect(t, c.subscribe("note://1"), "a subscription to note://1")
		u.killDaemon()
		u.configure(object{"a": object{"command": "false"}}, nil)
		testkit.Contains(t, c.call("echo", "{}"), "not run")
		u.configure(object{"a": u.withParts("back")}, nil)
		testkit.Await(t, u.journal, "back resources/subscribe")
		c.hears(toolsChange)
	})
}

func TestStdioOutlivesItsBinary(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	program := u.home + "/mcpbridge"
	install := func() {
		u.spawn("sh", "-c", `cp "$0" "$1.new" && mv "$1.new" "$1"`, binDir+"/mcpbridge", program).exits(0)
	}
	install()
	c := u.lineClientOf(program, false, "{}")
	before := c.pidOfA()
	install()
	u.killDaemon()
	distinct(t, "the new daemon's server", c.pidOfA(), before)
}

func TestStdioLeavesAStoppedDaemonStopped(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	c := u.lineClient(false, "{}")
	pid := u.status().PID
	u.ok("stop")
	gone(t, pid)
	testkit.Contains(t, c.ask("ping", "{}"), `"result":{}`)
	testkit.Equal(t, u.statusOfAll().PID, 0)
	testkit.Equal(t, c.changesHeard(), 0) // which a client would answer with a request
	u.ok("tools")
	c.hears(toolsChange)
}

func TestStdioNeverSendsACallTwice(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		random := rand.New(rand.NewPCG(14, 1))
		u := fakeUser(t, nil)
		c := u.lineClient(modern, "{}")
		answers := make(map[string]string)
		for round := range 8 {
			c.call("a__write", "{}") // takes the notice of the restart
			pid := u.status().PID
			killAt := random.IntN(8)
			ids := make(map[string]string)
			for i := range 8 {
				tag := fmt.Sprintf("%d-%d.", round, i)
				ids[tag] = c.send("tools/call", toolParams("a__write", encode(object{"tag": tag, "ms": random.IntN(4)})))
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				if i == killAt {
					testkit.Equal(t, syscall.Kill(pid, syscall.SIGKILL), nil)
				}
			}
			for tag, id := range ids {
				answers[tag] = c.answer(id)
			}
		}
		journal := testkit.Read(u.journal)
		for tag, answer := range answers {
			runs := strings.Count(journal, "start "+tag)
			switch {
			case strings.Contains(answer, "did "+tag):
				testkit.Equal(t, runs, 1)
			case strings.Contains(answer, "not run"):
				testkit.Equal(t, runs, 0)
			case runs > 1 || !strings.Contains(answer, "unknown"):
				t.Errorf("%s ran %d times, and the answer was %s", tag, runs, answer)
			}
		}
	})
}

func TestStdioTakesNoStaleApproval(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := fakeUser(t, object{"permissions": object{"ask": []string{"a__write"}}})
		c := u.lineClient(modern, canBeAsked)
		_, stale := c.question("a__write", `{"tag":"w"}`)
		u.killDaemon()
		_, fresh := c.question("a__write", `{"tag":"w"}`)
		testkit.Contains(t, c.answer(stale(`{"action":"accept"}`)), `"error"`)
		testkit.Contains(t, c.answer(fresh(`{"action":"decline"}`)), "not run")
		testkit.Contains(t, testkit.Read(u.journal), "!start w")
	})
}

func TestStdioBadLines(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	c := u.lineClient(false, "{}")
	for _, line := range []string{"{", "7", "[]", `{"id":{},"method":"ping"}`, `{"id":null,"method":"ping"}`, `"` + strings.Repeat("x", 70<<20) + `"`} {
		c.write(line)
		testkit.Contains(t, c.answer("null"), `"error"`)
	}
	c.write(`{"jsonrpc":"2.0","id":"no method"}`)
	testkit.Contains(t, c.answer(`"no method"`), "-32600")
	for _, method := range []string{"shutdown", "status", "cancel", "mcp/open"} {
		testkit.Contains(t, c.ask(method, "{}"), "-32601")
	}
	for _, params := range []string{"7", "null", "[]", `{"name":7}`, toolParams("a__echo", "[]")} {
		testkit.Contains(t, c.ask("tools/call", params), `"error"`)
	}
	until := u.home + "/go"
	id := c.send("tools/call", toolParams("a__read", encode(object{"tag": "last", "until": until})))
	testkit.Await(t, u.journal, "start last")
	c.sendAs(id, "tools/call", toolParams("a__write", `{"tag":"twin"}`))
	testkit.Contains(t, c.answer("null"), "in use")
	testkit.Equal(t, c.in.Close(), nil)
	testkit.Write(t, until, "")
	c.ends(0, "did last")
	testkit.Contains(t, testkit.Read(u.journal), "!twin")
}

func TestStdioEndsWithAClientThatVanishes(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	p := u.piping(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+
		toolParams("a__read", `{"tag":"r","until":"/never"}`)+"}\n").prepare("mcpbridge", "mcp")
	reading, writing, err := os.Pipe()
	testkit.Equal(t, err, nil)
	defer writing.Close()
	p.Stdout = writing
	testkit.Equal(t, p.Start(), nil)
	testkit.Await(t, u.journal, "start r")
	testkit.Equal(t, reading.Close(), nil)
	p.ends(0)
	testkit.Await(t, u.journal, "cancelled r")
}

func TestStdioRefusesToServeItself(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "loop": object{"command": u.script("wrapper", "exec mcpbridge mcp")}}, nil)
	testkit.Contains(t, u.lineClient(false, "{}").ask("tools/list", "{}"), "a__echo", "!loop__")
	testkit.Contains(t, u.ok("status"), "remove that entry")
}

func TestAProfileStartsOnlyItsServers(t *testing.T) {
	t.Parallel()
	u := twoServers(t, object{"profiles": object{"p": object{"servers": []string{"b"}}}})
	u.ok("status", "--profile", "p")
	testkit.Contains(t, u.ok("doctor", "--profile", "p"), "server b", "!server a")
	u.started(1)
}
