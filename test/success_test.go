package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var brokenServer = object{"command": "false"}

func TestARunWithoutItsServersSendsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	profiles := object{"profiles": object{
		"both":    object{"servers": []string{"a", "b"}},
		"absent":  object{"servers": []string{"a", "c"}},
		"typo":    object{"tools": []string{"a__echo", "a__ecko"}},
		"nightly": object{"servers": []string{"files"}},
		"any":     object{},
	}}
	u.configure(object{"b": brokenServer}, profiles)
	u.start("ask", "go").exits(1, `server "b" failed`)
	u.configure(object{"files": u.fake("-instructions", ".")}, profiles)
	u.in(u.home).start("ask", "go", "--profile", "nightly").exits(2, `"files" is left out`, "--dir")
	u.in(u.home).start("ask", "go", "--profile", "any").exits(2, `"files" is left out`, "--dir")
	u.configure(object{"a": u.fake(), "b": brokenServer}, profiles)
	u.start("ask", "go", "--profile", "both").exits(1, `server "b" failed`)
	u.start("ask", "go", "--profile", "absent").exits(2, `names the server "c"`)
	u.start("ask", "go", "--profile", "typo").exits(2, "a__ecko")
	testkit.Equal(t, len(u.api.Requests()), 0)

	u.start("ask", "go").exits(0, `server "b" is left out`)
	testkit.Contains(t, u.lastRequest().Body, `server \"b\" did not start`)
	u.configure(object{"b": brokenServer}, profiles)
	u.start("ask", "-c", "again").exits(1, `server "b" failed`)
	testkit.Equal(t, len(u.api.Requests()), 1)
}

func TestASavedListingHidesNoFailedServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	fake := u.fake()
	launcher := u.script("launch", `test -e "$HOME/broken" && exit 1; exec "$@"`)
	args := append([]string{fake["command"].(string)}, fake["args"].([]string)...)
	u.configure(object{"a": object{"command": launcher, "args": args}}, nil)
	u.ok("tools")
	u.ok("stop", "--all")
	testkit.Write(t, u.home+"/broken", "")
	u.play(standin.Use("a__echo", "{}"), done)
	u.start("ask", "go").exits(1, `the last call to a server failed: server "a"`)
}

func TestLostOutputIsAFailure(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	u := fakeUser(t, nil)
	for _, command := range []string{
		"ask go", "ask go --json", "--help", "--version", "completion bash", "tools", "tools a__echo", "status",
		"call a__env", "doctor", "history", "calls", "logs", "token",
	} {
		u.spawn("sh", "-c", "mcpbridge "+command+" >/dev/full").exits(1, "no space left")
	}
}

func TestAnExpiredQuestionIsAFailure(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"limits": object{"approval": "1s"}})
	u.play(standin.Use("a__write", "{}"), done)
	u.start("ask", "go", "--wait").exits(1, "no one answered")
	u.play(standin.Use("a__write", "{}"), done)
	u.terminal("ask", "go").exits(1)
}

func TestACallWithEndTurnRuns(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	turn := standin.Use("a__write", `{"tag":"w"}`)
	turn.Stop = "end_turn"
	u.play(turn, done)
	u.ok("ask", "go", "--yes")
	testkit.Equal(t, u.lastRequest().Last().String(), "did w")
	u.piping(`{"stop_reason":"end_turn","content":[`+useBlock("a__write", `{"tag":"x"}`)+`]}`).start("exec").exits(0, "did x")
	turn.Stop = "stop_sequence"
	u.play(turn, done)
	u.start("ask", "go", "--yes").exits(1, "stop_sequence")
}

func TestAResumedConversationCatchesUp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "disabled", true)}, nil)
	u.ok("ask", "first")
	u.configure(object{"a": u.fake()}, nil)
	u.play(standin.Use("a__write", `{"tag":"a"}`), done)
	u.ok("ask", "-c", "--yes", "second")
	testkit.Equal(t, u.lastRequest().Last().String(), "did a")
	testkit.Contains(t, u.lastRequest().Body, "!Today is")

	saved := testkit.Must(filepath.Glob(u.home + "/.local/state/mcpbridge/conversations/*.jsonl"))[0]
	date := regexp.MustCompile(`began on \w+, [\d-]+`)
	thinking := regexp.MustCompile(`\{"signature"[^}]*\},`) // which is bound to the date that it had
	testkit.Write(t, saved, thinking.ReplaceAllString(date.ReplaceAllString(testkit.Read(saved), "began on Monday, 2024-01-01"), ""))
	u.configure(object{"a": u.fake(), "b": u.fake("-instructions", "B.")}, nil)
	u.play(standin.Use("bridge__read_result", `{"id":"tool:b__write"}`), standin.Use("b__write", `{"tag":"b"}`), done)
	u.ok("ask", "-c", "--yes", "third")
	testkit.Equal(t, u.lastRequest().Last().String(), "did b")
	u.play(done)
	u.ok("ask", "-c", "fourth")
	for _, note := range []string{"[Today is", "[New tools: b__"} {
		testkit.Equal(t, strings.Count(string(u.lastRequest().Body), note), 1)
	}
}

func TestReplacingAFileIsShownAsADiff(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.following()}, nil)
	kept := strings.Repeat("the same\n", 100)
	testkit.Write(t, u.dir+"/notes.txt", kept+"old\n")
	p := u.askOnSmallScreen(standin.Use("a__write", encode(object{"path": "notes.txt", "content": kept + "new\n"})), done)
	p.answer("Approve", "n\r")
	p.exits(0, "replaces the existing file "+u.dir+"/notes.txt", "98 unchanged lines", "- │ old", "+ │ new")
}

func TestTypingDuringACallIsNotShown(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__write", `{"tag":"w","ms":60000}`), done)
	p := u.terminal("ask", "go", "--yes")
	testkit.Await(t, u.journal, "start w")
	p.expect("a__write", "smear\r")
	p.expect(" s", "\x03")
	p.exits(1, "!smear")
}

func TestDoctorBreaksNoWord(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake("-delay", "200ms")}, nil)
	p := u.with("NO_COLOR=1").terminal("doctor")
	testkit.Equal(t, pty.Setsize(p.tty, &pty.Winsize{Rows: 24, Cols: 60}), nil)
	for row := range strings.Lines(p.lastScreen("takes it")) {
		if row = strings.TrimSpace(row); len([]rune(row)) > 60 && strings.Contains(row, " ") {
			t.Errorf("a row is wider than 60 columns: %q", row)
		}
	}
}

func TestToolsSaysWhichReadsAsk(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Contains(t, u.ok("tools", "a__echo"), "read-only")
	u.configure(object{"a": u.fake()}, object{"permissions": object{"ask": []string{"a__echo"}}})
	testkit.Contains(t, u.ok("tools", "a__echo"), "asks first", "!read-only")
}

func TestAServerThatDiesInItsLastCallFailsTheRun(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__crash", "{}"), done)
	u.start("ask", "go", "--yes").exits(1, "gave no answer")
	testkit.Contains(t, u.ok("history"), "server_failed")
}

func TestAWriteRefusedUnderABrokenConfigFailsTheRun(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, allowing("a__write"))
	u.ok("call", "a__echo")
	u.configure(object{"a": u.fake()}, object{"limits": object{"dailycosts": 2}})
	u.play(standin.Use("a__write", `{"tag":"x"}`), done)
	u.start("ask", "go").exits(1, "config is broken")
	u.configure(object{"a": u.fake()}, nil)
	testkit.Contains(t, u.ok("history"), "broken_config")
	testkit.Equal(t, u.order(), "")
}

func TestPipedChatFailsWithAnyOfItsLines(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"b": brokenServer}, nil)
	u.piping("go\n").start("chat").exits(1, `server "b" failed`)
}
