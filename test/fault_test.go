package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFaultyServers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{
		"a": u.fake(), "hung": u.fake("-delay", "1m"), "missing": object{"command": "no-such-program"},
		"loop": object{"command": "sh", "args": []string{"-c", "echo licence expired >&2; exit 9"}},
	}, object{"limits": object{"messageBytes": 4 << 20}})
	for how, want := range map[string]string{"noise": "fine", "twice": "first", "flood": "fine"} {
		testkit.Equal(t, u.ok("call", "a__misbehave", "how="+how), want)
	}
	u.start("call", "a__misbehave", "how=garbled").exits(1, "its answer is unreadable")
	u.start("call", "a__misbehave", "how=endless").exits(1, "longer than the limit", "outcome is unknown")
	u.start("call", "a__crash", "tag=once").exits(1, "exit status 3", "state may be gone")
	u.ok("call", "a__echo")
	u.start("call", "a__write", "tag=late", "how=late", "ms=1500", "--timeout", "1s").exits(1, "timed out after 1s")
	testkit.Equal(t, u.ok("call", "a__write", "tag=next"), "did next")
	testkit.Contains(t, testkit.Read(u.journal), "end late\nstart next")
	testkit.Equal(t, strings.Count(testkit.Read(u.journal), "start once"), 1)

	u.ok("call", "a__deaf")
	u.piping(`{"tag":"`+strings.Repeat("x", 1<<20)+`"}`).start("call", "a__echo", "-", "--timeout", "3s").exits(1, "stopped reading its input")
	u.ok("call", "a__echo")
	// No call has needed the other servers, so it is status that starts them.
	testkit.Eventually(t, "the failed start", func() bool {
		return strings.Contains(u.ok("status"), "licence expired")
	})
	testkit.Contains(t, u.ok("status"), "exit status 9", "licence expired", `"no-such-program" is not on PATH`, "starting")
}

func TestFaultsLeaveNoProcess(t *testing.T) {
	t.Parallel()
	bystander := fakeUser(t, nil)
	bystander.ok("call", "a__echo")
	for name, end := range map[string]func(u *user){
		"stop":  func(u *user) { u.ok("stop") },
		"crash": func(u *user) { u.start("call", "a__crash").exits(1) },
		"killed daemon, then a call": func(u *user) {
			killDaemon(u)
			u.configure(object{"a": u.fake()}, nil)
			u.ok("call", "a__echo")
		},
		"killed daemon, then stop": func(u *user) {
			killDaemon(u)
			u.ok("stop")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.configure(object{"a": behindShell(u.fake("-stubborn"))}, nil)
			member := spawned(u, "group")
			leaver := spawned(u, "setsid")
			defer func() { _ = syscall.Kill(leaver, syscall.SIGKILL) }()
			group := append(u.pids(), member)
			end(u)
			gone(t, group...)
			testkit.Expect(t, alive(leaver), "the process %d to be running", leaver)
			testkit.Expect(t, alive(bystander.pids()[0]), "the process %d to be running", bystander.pids()[0])
		})
	}
}

func TestFaultyClients(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"limits": object{"messageBytes": 4 << 20}})
	l := u.dial()
	for junk, want := range map[string]string{
		"junk": "-32700", `{"id":1,"method":"status"`: "-32700", "\x00\xff": "-32700", `{}`: "-32600", `7`: "-32600", `{"id":{},"method":"status"}`: "-32600",
		`[{"id":1,"method":"status"}]`: "batches", strings.Repeat("[", 1<<20): "nested deeper", `{"id":1,"method":"nothing"}`: "-32601",
		`{"id":1,"method":"tools/call","params":{"name":7}}`:                                                                "-32602",
		`{"id":1,"method":"run","params":{"promt":"x"}}`:                                                                    `unknown key \"promt\"`,
		`{"id":1,"method":"tools/call","params":{"arguments":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}}`: "nested deeper",
	} {
		l.write(junk + "\n")
		testkit.Contains(t, l.next(), `"error"`, want)
	}
	piece := strings.Repeat("x", 1<<20)
	for range 1 << 10 {
		l.write(piece)
	}
	testkit.Contains(t, l.next(), "longer than the limit")
	l.write("\n")
	testkit.Contains(t, l.call("status", "{}"), `"pid"`)

	mute := u.dial()
	for i := range 50 {
		mute.send(i, "tools/call", `{"name":"a__big","arguments":{"tag":"x","n":500000}}`)
	}
	socket := u.status().Socket
	var callers sync.WaitGroup
	for i := range 500 {
		own := dial(t, socket)
		callers.Go(func() {
			testkit.Contains(t, own.call("tools/call", fmt.Sprintf(`{"name":"a__echo","arguments":{"n":%d}}`, i)), fmt.Sprintf(`{\"n\":%d}`, i))
		})
	}
	callers.Wait()
}

func TestFaultyMachine(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.with("MCPBRIDGE_SOCKET="+u.home+"/"+strings.Repeat("x", 120)).start("tools").exits(2, "too long", "MCPBRIDGE_SOCKET")
	precious := testkit.Write(t, u.home+"/precious", "data")
	u.with("MCPBRIDGE_SOCKET="+precious).start("tools").exits(1, "not a socket")
	testkit.Equal(t, testkit.Read(precious), "data")

	before := u.status()
	testkit.Equal(t, os.Remove(before.Socket), nil)
	testkit.Equal(t, u.status().PID, before.PID)

	// Even root cannot write under a file, which stands for a read-only home.
	locked := u.with("XDG_STATE_HOME=" + precious)
	locked.start("call", "a__echo").exits(0, "not being logged", "XDG_STATE_HOME")
	locked.start("ask", "go").exits(1, "cannot be saved", "XDG_STATE_HOME")
	locked.ok("ask", "go", "--no-save")
	answer := locked.piping(`{"type":"tool_use","id":"t","name":"a__big","input":{"tag":"x","n":50000}}`).ok("exec")
	_, rest, _ := strings.Cut(answer, `with id \"`)
	testkit.Contains(t, locked.ok("call", "bridge__read_result", "id="+rest[:26], "offset=49990"), "xEND")
}

// A limit on file size fails a write halfway, as a full disk does.
func TestFaultFullDisk(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.spawn("sh", "-c", "ulimit -f 32; mcpbridge status").exits(0)
	u.play(standin.Use("a__big", `{"tag":"x","n":39000}`, "a__write", `{"tag":"w"}`), done)
	u.start("ask", "go", "--yes").exits(1, "cannot be saved", "free some space")
	testkit.Contains(t, testkit.Read(u.journal), "!start w")
	u.ok("stop")
	u.ok("ask", "--continue", "go on")
	testkit.Contains(t, u.lastRequest().Messages[2].Content.String(), "outcome is unknown")
}

func TestFaultSoak(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	configure := func(round int) {
		u.configure(object{"a": u.fake(), "b": set(u.fake(), "env", object{"ROUND": round})}, nil)
	}
	configure(0)
	_, url := u.serve()
	u.ok("tools")
	status := u.status()
	resources := func() (goroutines, descriptors int) {
		if match := regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindStringSubmatch(post(t, url+"/metrics", "")); match != nil {
			goroutines, _ = strconv.Atoi(match[1])
		}
		if runtime.GOOS == "linux" {
			descriptors = len(testkit.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", status.PID))))
		}
		return goroutines, descriptors
	}
	for _, server := range []string{"a", "b"} { // a first write opens the call log and the server's turn file
		u.ok("call", server+"__write", "tag=first-"+server)
	}
	goroutines, descriptors := resources()
	stop := make(chan struct{})
	var callers sync.WaitGroup
	for caller := range 8 {
		l := dial(t, status.Socket)
		callers.Go(func() {
			defer l.Close()
			for n := 0; ; n++ {
				// Only a is killed. The reloads of b must go unnoticed.
				tag, server := fmt.Sprintf("%d-%d.", caller, n), []string{"a", "b"}[caller%2]
				l.send(tag, "tools/call", `{"name":"`+server+`__write","arguments":{"ms":2,"tag":"`+tag+`"}}`)
				if answer := l.next(); !strings.Contains(answer, `"id":"`+tag) || !strings.Contains(answer, "did "+tag) && (server == "b" || !strings.Contains(answer, `server \"a\"`)) {
					t.Errorf("%s got %s", tag, answer)
				}
				select {
				case <-stop:
					return
				case <-time.After(2 * time.Millisecond):
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 12 {
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		if configure(round + 1); u.status().Servers[0].PID > 0 {
			_ = u.start("call", "a__crash", fmt.Sprint("tag=crash", round)).Wait()
		}
	}
	close(stop)
	callers.Wait()
	started := make(map[string]bool)
	for text := range strings.Lines(testkit.Read(u.journal)) {
		if started[text] && strings.HasPrefix(text, "start") {
			t.Errorf("ran twice: %s", text)
		}
		started[text] = true
	}
	testkit.Eventually(t, "both servers", func() bool {
		return u.start("call", "a__echo").Wait() == nil && u.start("call", "b__echo").Wait() == nil
	})
	testkit.Eventually(t, "no more goroutines, descriptors or processes than before", func() bool {
		running := 0
		for _, pid := range u.pids() {
			if alive(pid) {
				running++
			}
		}
		nowGoroutines, nowDescriptors := resources()
		return goroutines > 0 && nowGoroutines <= goroutines+2 && nowDescriptors <= descriptors+2 && running == 2 // +2 for connections
	})
}

func TestFaultSIGTERMDrains(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	daemon, url := u.serve()
	gate := u.home + "/gate"
	u.play(standin.Use("a__read", `{"tag":"r","until":"`+gate+`"}`), done)
	answer := make(chan string)
	go func() { answer <- post(t, url+"/v1/messages", toolsetRequest("a")) }()
	testkit.Await(t, u.journal, "start r")
	testkit.Equal(t, daemon.Process.Signal(syscall.SIGTERM), nil)
	testkit.Eventually(t, "no new requests", func() bool { return post(t, url+"/healthz", "") != "ok\n" })
	testkit.Write(t, gate, "")
	testkit.Contains(t, <-answer, "did r", "Done.")
	daemon.exits(0)
	u.with("ANTHROPIC_BASE_URL="+url).start("serve", "--listen", strings.TrimPrefix(url, "http://")).exits(2, "points back")
}
