package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestRacingCommandsStartOneDaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	var racers []*process
	for i := range 12 {
		racers = append(racers, u.start("call", "a__echo", fmt.Sprint("n=", i)))
	}
	for i, p := range racers {
		p.exits(0, fmt.Sprintf(`{"n":%d}`, i))
	}
	testkit.Equal(t, len(u.pids()), 1)
	status := u.status()
	testkit.Equal(t, testkit.Must(os.Stat(status.Socket)).Mode().Perm(), 0o600)
	u.ok("stop")
	testkit.Expect(t, !alive(u.pids()[0]), "the process %d to have ended", u.pids()[0])
	gone(t, status.PID)
}

func TestTheDaemonKeepsNoDescriptorOfItsCaller(t *testing.T) {
	t.Parallel()
	// cat ends only once every copy of the pipe is closed.
	fakeUser(t, nil).spawn("sh", "-c", "mcpbridge call a__echo 7>&1 | cat").exits(0, "{}")
}

func TestIdleExitAndNoDaemon(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"limits": object{"idle": "100ms"}})
	u.ok("--no-daemon", "call", "a__echo")
	testkit.Expect(t, !alive(u.pids()[0]), "the process %d to have ended", u.pids()[0])
	testkit.Equal(t, len(testkit.Must(filepath.Glob(u.home+"/*/*.sock"))), 0)
	u.ok("call", "a__read", "ms=1200") // a call in flight is activity
	gone(t, u.pids()...)
}

func TestEachConfigAndDirectoryHasItsScope(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	other := u.in(filepath.Dir(testkit.Write(t, u.home+"/other/b.txt", "")))
	testkit.Write(t, u.dir+"/a.txt", "")
	testkit.Contains(t, u.ok("call", "workspace__list"), "a.txt")
	testkit.Contains(t, other.ok("call", "workspace__list"), "b.txt", "!a.txt")
	fixed := "MCPBRIDGE_SOCKET=" + u.home + "/fixed.sock"
	u.with(fixed).ok("tools")
	other.with(fixed).start("tools").exits(2, "another config or directory")
	u.with(fixed).start("--config", testkit.Write(t, u.home+"/c.json", "{}"), "tools").exits(2, "another config")

	shared := fakeUser(t, nil)
	testkit.Equal(t, shared.in(other.dir).status().PID, shared.status().PID)
	testkit.Contains(t, shared.ok("call", "a__env"), "cwd="+shared.home+"\n", "!ANTHROPIC", "!the-token")
}

func TestReload(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.ok("call", "a__echo")
	u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
	u.ok("call", "b__echo")
	testkit.Equal(t, len(u.pids()), 2) // a was left alone
	testkit.Write(t, u.config, "{\n  \"mcpServers\": {\n")
	u.start("call", "b__echo").exits(0, "keeps the one it had", "line 4")
	u.start("doctor").exits(1, "line 4")
	u.configure(object{"a": u.fake()}, nil)
	u.start("call", "b__echo").exits(2, "no tool is named")
	gone(t, u.pids()[1])
	u.ok("restart", "a")
	testkit.Expect(t, !alive(u.pids()[0]), "the process %d to have ended", u.pids()[0])
	u.start("restart", "nothing").exits(2, "no server is named")
}

func TestAnotherBuildOrProtocol(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	client := func(protocol int) string {
		return fmt.Sprintf(`"client":{"protocol":%d,"build":"newer","source":{"file":%q,"dir":%q}}`, protocol, u.config, u.dir)
	}
	l := u.dial()
	refusal := l.call("tools/call", `{`+client(999)+`,"name":"a__write"}`)
	testkit.Contains(t, refusal, "another version", "mcpbridge stop")
	testkit.Contains(t, l.call("tools/call", `{`+client(1)+`,"name":"a__write","dry_run":true}`), "another version")
	testkit.Contains(t, testkit.Read(u.journal), "!start")
	upgraded := u.home + "/upgraded"
	testkit.Equal(t, os.WriteFile(upgraded, []byte(testkit.Read(binDir+"/mcpbridge")+"more"), 0o700), nil)
	u.spawn("sh", "-c", "until "+upgraded+" version; do sleep 0.1; done; "+upgraded+" call a__echo").exits(0, "another build", "{}")
}

func TestSocketBasics(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	l := u.dial()
	arguments := `{"z":9007199254740993,"a":"` + strings.Repeat("€", 500_000) + `"}`
	echoed := testkit.Decode[struct {
		Result struct{ Content []struct{ Text string } }
	}](t, l.call("tools/call", `{"name":"a__echo","arguments":`+arguments+`}`))
	testkit.Equal(t, echoed.Result.Content[0].Text, arguments)
	testkit.Equal(t, u.piping(arguments).ok("call", "a__echo", "-"), arguments)
	testkit.Equal(t, u.piping(`{"result":`+arguments+`}`).ok("call", "a__raw", "-", "--json"), arguments+"\n")
	for _, id := range []any{-1, 1.5, "x", nil, 0} {
		l.send(id, "tools/search", `{"query":"weather","limit":1}`)
		testkit.Contains(t, l.next(), `"id":`+encode(id)+`,`, `{"tools":[{"name":"a__get_weather"`)
	}

	l.send("slow", "tools/call", `{"name":"a__read","arguments":{"tag":"one","ms":60000}}`)
	testkit.Await(t, u.journal, "start one")
	l.send(2, "cancel", `{"id":"slow"}`)
	testkit.Contains(t, l.next()+l.next(), `{"cancelled":1}`, "the caller cancelled it")
	l.send(3, "tools/call", `{"name":"a__read","arguments":{"tag":"two","ms":60000}}`)
	testkit.Await(t, u.journal, "start two")
	testkit.Equal(t, l.CloseWrite(), nil)
	_ = l.Close()
	testkit.Await(t, u.journal, "cancelled two")

	half := u.dial()
	half.write(`{"id":1,"method":"tools/execute","params":{"content":[{"type":"tool_use","id":"t","name":"a__read","input":{"tag":"x","ms":200}}]}}`)
	testkit.Equal(t, half.CloseWrite(), nil)
	testkit.Equal(t, half.next(), `{"jsonrpc":"2.0","id":1,"result":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[{"type":"text","text":"did x"}]}]}}`+"\n")
	testkit.Equal(t, half.next(), "EOF")
}

func TestAnotherUserIsTurnedAway(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can be two users")
	}
	need(t, "nc")
	u := fakeUser(t, nil)
	u = u.with("MCPBRIDGE_SOCKET=" + u.home + "/open.sock")
	socket := u.status().Socket
	testkit.Equal(t, fmt.Sprint(os.Chmod(u.home, 0o755), os.Chmod(socket, 0o666)), "<nil> <nil>")
	request := `{"jsonrpc":"2.0","id":1,"method":"status"}` + "\n"
	for uid, want := range map[uint32]string{0: `"pid"`, 65534: `!"pid"`} {
		p := u.in("/").piping(request).prepare("nc", "-N", "-U", socket)
		p.SysProcAttr.Credential = &syscall.Credential{Uid: uid}
		_ = p.Run()
		testkit.Contains(t, p.stdout.String()+p.stderr.String(), want, "!denied")
	}
}

func TestStateIsPrivate(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil).with("MCPBRIDGE_TOKEN=")
	answer := u.piping(`{"type":"tool_use","id":"t","name":"a__big","input":{"tag":"x","n":50000}}`).ok("exec")
	_, rest, _ := strings.Cut(answer, `with id \"`)
	u.ok("ask", "hello")
	testkit.Equal(t, u.ok("token"), u.ok("token"))
	u.ok("stop")
	testkit.Contains(t, u.ok("call", "bridge__read_result", "id="+rest[:26], "offset=49990"), "xEND") // after a restart
	var kinds []string
	state := u.home + "/.local/state/mcpbridge"
	for _, path := range slices.Concat([]string{state}, testkit.Must(filepath.Glob(state+"/*")), testkit.Must(filepath.Glob(state+"/*/*"))) {
		if kinds = append(kinds, filepath.Base(path)); testkit.Must(os.Stat(path)).Mode().Perm()&0o077 != 0 {
			t.Errorf("others can read %s", path)
		}
	}
	names := strings.Join(kinds, " ")
	testkit.Contains(t, names, "calls", "conversations", "listings", "logs", "results", "token.json")
}
