package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var done = standin.Say("Done.")

func (u *user) play(turns ...standin.Turn) { u.api.Play(standin.Script(turns...)) }

func (u *user) lastRequest() *standin.Request {
	requests := u.api.Requests()
	return requests[len(requests)-1]
}

func TestSeoulBusanAndTokyo(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	var calls []string
	for _, city := range []string{"Seoul", "Busan", "Tokyo"} { // none answers before all three have arrived
		calls = append(calls, "a__get_weather", `{"n":3,"tag":"`+city+`"}`)
	}
	u.play(standin.Use(calls...), standin.Say("Sunny in all three."))
	p := u.piping("in short").start("ask", "Seoul, Busan and Tokyo")
	p.exits(0, "✓ a__get_weather", "2 turns", "cache:", "about $", "!\x1b")
	testkit.Equal(t, p.stdout.String(), "Sunny in all three.\n")
	testkit.Equal(t, u.lastRequest().Last().String(), "sunny in Seoul\nsunny in Busan\nsunny in Tokyo")
	testkit.Equal(t, u.lastRequest().Messages[0].Content.String(), "Seoul, Busan and Tokyo\n\nin short")
}

func TestUnfinishedRunsExit1(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__write", "{}"), done)
	u.start("ask", "go").exits(1, "pass --yes or --allow a__write")
	u.play(standin.Use("a__echo", "{}"))
	p := u.start("ask", "go", "--max-turns", "2", "--json")
	p.exits(1, "limit of 2 turns", "--resume")
	testkit.Equal(t, len(testkit.Decode[bridge.Result](t, p.stdout.String()).Messages), 5)
	u.play(standin.Use("a__echo", "{}"), standin.Turn{Status: 400})
	u.start("ask", "go", "--json").exits(1, "the API answered 400", `"stop_reason":"error"`, "tool_result")
}

func TestCtrlCCancelsDownToTheServer(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__write", `{"tag":"w","ms":60000}`), done)
	p := u.start("ask", "go", "--yes")
	testkit.Await(t, u.journal, "start w")
	testkit.Equal(t, p.Process.Signal(os.Interrupt), nil)
	p.exits(1, "cancelled")
	testkit.Await(t, u.journal, "cancelled w")
	u.ok("ask", "--continue", "go on")
}

func TestResumeAfterKill(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	daemon := u.status().PID
	u.play(standin.Use("a__write", `{"tag":"1"}`, "a__write", `{"tag":"2","ms":60000}`), done)
	p := u.start("ask", "first prompt", "--yes")
	testkit.Await(t, u.journal, "start 2")
	u.start("ask", "--continue", "me too").exits(1, "in use by another run")
	testkit.Equal(t, syscall.Kill(daemon, syscall.SIGKILL), nil)
	p.exits(1, "went away")
	gone(t, daemon)
	u.in(u.home).start("ask", "--continue", "x").exits(2, "no conversation in")
	u.ok("ask", "--continue", "--yes", "go on")
	testkit.Contains(t, u.lastRequest().Messages[2].Content.String(), "did 1\n", "outcome is unknown")
	testkit.Equal(t, strings.Count(testkit.Read(u.journal), "start"), 2)

	id := testkit.Decode[[]struct{ ID string }](t, u.ok("history", "--json"))[0].ID
	testkit.Contains(t, u.ok("history"), id, "first prompt")
	testkit.Contains(t, u.ok("history", "show", id), "user: first prompt", "→ a__write", "assistant: Done.")
	exported := u.ok("history", "export", id)
	u.ok("ask", "--resume", id, "again")
	testkit.Equal(t, len(testkit.Decode[standin.Request](t, exported).Messages)+1, len(u.lastRequest().Messages))
	u.ok("history", "delete", id)
	u.start("ask", "--resume", id, "x").exits(2, "0 conversations match")
}

func TestThePrefixSurvivesARestart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake("-instructions", "A."), "b": u.fake("-delay", "50ms", "-instructions", "B.")}, nil)
	u.ok("ask", "same")
	u.ok("stop")
	u.ok("ask", "same")
	testkit.Equal(t, string(u.api.Requests()[0].Body), string(u.lastRequest().Body))
	u.ok("ask", "same", "--server", "b", "--no-defer")
	testkit.Contains(t, u.lastRequest().Body, "b__echo", "!a__echo", "!defer_loading")
}

func TestAKeyGoesOnlyToItsOwnURL(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.ok("status") // the daemon now has the pair
	elsewhere := standin.Start(standin.Script(done))
	defer elsewhere.Close()
	u.with("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL="+elsewhere.URL).start("ask", "x").exits(1, "no API key was sent", "set ANTHROPIC_API_KEY")
	u.with("ANTHROPIC_API_KEY=another").start("ask", "x").exits(1, "refused the key")
	u.with("ANTHROPIC_BASE_URL="+elsewhere.URL).ok("ask", "x")
	testkit.Equal(t, fmt.Sprint(len(u.api.Requests()), len(elsewhere.Requests())), "0 1")
}

func TestThePromptInATerminal(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	forged := standin.Use("a__write", `{"tag":"\u001b[2J\rApprove a__echo?\u009b\u202e","last":"`+strings.Repeat("x", 5000)+`END"}`)
	forged.Blocks = append([]standin.Block{{Text: "\x1b]0;title\x07"}}, forged.Blocks...)
	u.play(forged, standin.Use("a__write", "{}"), standin.Use("a__elicit", "{}"), done)
	p := u.piping("from a pipe").with("NO_COLOR=1").terminal("ask", "go")
	p.expect("Server a, tool write", "")
	p.answer("Approve a__write?", "v\n")
	p.expect("xEND", "")
	p.answer("[a] always", "n not that file\n")
	p.answer("[a] always", "a\n")
	p.answer("Approve a__elicit?", "y\n")
	p.answer("Which size?", "y\n")
	p.answer("size (integer)", "big\n")
	p.answer("it must be a whole number", "7\n")
	p.answer("colour", "\n")
	p.expect("4 turns", "")
	p.exits(0, "!\x1b", "!\u009b", "!\u202e", "!title\a")
	testkit.Contains(t, u.lastRequest().Body, "declined this call: not that file", `{\"size\":7,\"colour\":\"red\"}`)

	again := func(code int) {
		u.play(standin.Use("a__write", "{}"), done)
		u.start("ask", "go").exits(code)
	}
	again(0)
	testkit.Contains(t, u.ok("doctor"), `"always"`, "mcpbridge revoke a__write")
	u.configure(object{"a": u.fake("-page", "9")}, nil) // another command has no such answer
	again(1)
	u.configure(object{"a": u.fake()}, nil)
	u.ok("revoke", "a__*")
	again(1)
}

func TestChat(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Say("Hello there."), standin.Use("a__read", `{"tag":"r","ms":60000}`), done)
	p := u.terminal("chat")
	const prompt = "\x1b[?2004h" // the editor is reading
	p.expect(prompt, "twö\\\r# lines\x02\x02日本ß👩\u200d💻की e\u0301'\r")
	p.expect("Hello there.", "")
	p.expect(prompt, "slow\r")
	p.expect("a__read\x1b[?7h", "\x03") // the spinner
	p.expect("cancelled", "")
	p.expect(prompt, "/model claude-opus-5-6\r")
	p.expect(prompt, "\x1b[200~pasted\rtext\x1b[201~")
	p.expect("text", "\r")
	p.expect("Done.", "")
	request := u.lastRequest()
	testkit.Equal(t, request.Model+" "+request.Messages[0].Content.String()+" "+request.Last().String(), "claude-opus-5-6 twö\n# lin日本ß👩\u200d💻की e\u0301'es pasted\ntext")
	p.expect(prompt, "/cost\r")
	p.expect("3 turns", "")
	p.expect(prompt, "/tools\r")
	p.expect("a__echo", "")
	p.expect(prompt, "/new\r")
	long := strings.Repeat("é日本\tx\r", 600) + "end"
	p.expect(prompt, "\x1b[200~"+long+"\x1b[201~\r")
	p.expect("Done.", "")
	p.expect(prompt, "\x04")
	p.exits(0)
	testkit.Equal(t, len(u.lastRequest().Messages), 1)
	testkit.Equal(t, u.lastRequest().Last().String(), strings.ReplaceAll(long, "\r", "\n"))
}
