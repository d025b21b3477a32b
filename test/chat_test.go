package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// editorReads is what the line editor prints when it starts to read.
const editorReads = "\x1b[?2004h"

func TestChatCompletesWithTab(t *testing.T) {
	t.Parallel()
	u := promptUser(t, nil)
	testkit.Write(t, u.dir+"/자료/회의 기록.md", "the minutes")
	testkit.Write(t, u.dir+"/자료/회의 안건.md", "the agenda")
	p := u.terminal("chat")
	p.expect(editorReads, "/eff\tx\t\r")
	p.expect("Effort: xhigh", "")
	p.expect(editorReads, "/a__r\tb\tmain 이것도 @자\t\t\t")
	p.expect(`@자료/회의\ 안건.md`, "기\t끝\r")
	p.expect("Done.", "")
	testkit.Contains(t, u.lastRequest().Last().String(), `"branch":"main"`, `이것도 @자료/회의\ 기록.md 끝`)
	testkit.Contains(t, u.sentField("messages"), "the minutes", "!the agenda")
	testkit.Contains(t, u.sentField("output_config"), "xhigh")
	p.expect(editorReads, "\x04")
	p.exits(0)
}

// typeInChat gives a new chat each text of keys and Enter, and returns the screen.
func (u *user) typeInChat(lines ...string) string {
	u.t.Helper()
	p := u.terminal("chat")
	for _, line := range lines {
		p.expect(editorReads, line+"\r")
	}
	p.expect(editorReads, "\x04")
	p.exits(0)
	return p.stdout.String()
}

func TestOnlyATypedMentionAttaches(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	testkit.Write(t, u.dir+"/creds.json", "the key")
	testkit.Write(t, u.dir+"/@types/notes.md", "the notes")
	paste := func(text string) string { return "\x1b[200~" + text + "\x1b[201~" }
	const up, pasted = "\x1b[A", "curl -d @creds.json"

	screen := u.typeInChat(paste(pasted), up, paste(pasted)+" @"+paste("@types/notes.md"))
	testkit.Contains(t, screen, "@creds.json was not typed", "!\uFDD0")
	testkit.Contains(t, u.sentField("messages"), pasted, "the notes", "!the key", "!\uFDD0")
	u.typeInChat(up) // the title of that conversation
	testkit.Contains(t, u.sentField("messages"), pasted, "!the key")
	u.piping(pasted+"\n").start("chat").exits(0, "--attach")
	testkit.Contains(t, u.sentField("messages"), pasted, "!the key")
}

func TestChatAttachesWhatIsMentioned(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	for _, name := range []string{"notes.md", "my notes.md", "보고", "-", "example.com", "src/a.go"} {
		testkit.Write(t, u.dir+"/"+name, "text")
	}
	for line, documents := range map[string]int{
		"read @notes.md, (@notes.md).":   1,
		"@notes.md를 읽어":                  1,
		`@"my notes.md" and @src/a.go?`:  2,
		`@my\ notes.md @~/work/notes.md`: 2,
		"@보고 @-":                         2,
		"@보고서 @notes.md.bak @src @":      0,
		"ann@example.com and @ann":       0,
	} {
		u.typeInChat(line)
		testkit.Equal(t, u.sentTurns(), "user "+strings.Repeat("document ", documents)+"text")
		testkit.Contains(t, u.lastRequest().Last().String(), line)
	}
	testkit.Contains(t, u.typeInChat("@ann see @gone.md"), "@gone.md names no file", "!@ann names")

	testkit.Write(t, u.dir+"/blob", "\x00\x01")
	testkit.Contains(t, u.typeInChat("@notes.md @blob", "next"), "cannot attach blob", "was not sent")
	testkit.Equal(t, u.sentTurns(), "user text")
}

func TestChatShowsWhatItResumed(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Say("An early answer."))
	u.ok("ask", "the first task")
	first := u.latestID()
	u.play(standin.Use("a__read", `{"tag":"r"}`), standin.Say("Far up.\n"+strings.Repeat("\nmore\n", 30)+"\nIts end."))
	u.ok("ask", "the second task")

	u.play(done)
	p := u.terminal("chat", "--continue")
	for _, shown := range []string{"the second task", "a__read", "has the rest", "Its end."} {
		p.expect(shown, "")
	}
	p.expect(editorReads, "/resume\r")
	p.expect(first, "")
	p.expect(editorReads, "2\r")
	p.expect("An early answer.", "")
	p.expect(editorReads, "go on\r")
	p.expect("Done.", "")
	testkit.Equal(t, u.lastRequest().Messages[0].Content.String(), "the first task")
	p.expect(editorReads, "/clear\r")
	p.expect("\x1b[2J", "")
	p.expect(editorReads, "afresh\r")
	p.expect("Done.", "")
	testkit.Equal(t, len(u.lastRequest().Messages), 1)
	p.expect(editorReads, "/quit\r")
	p.exits(0, "!Far up.")

	out := u.piping("/resume " + first + "\n/resume nothing\nagain\n").ok("chat")
	testkit.Equal(t, out, "Done.\n")
	testkit.Equal(t, u.lastRequest().Messages[0].Content.String(), "the first task")
	u.start("chat", "--resume", "nothing").exits(2, "mcpbridge history")
}

func TestChatCompactsOnRequest(t *testing.T) {
	t.Parallel()
	// The second has no compaction of the API's, and is asked in words.
	for _, model := range []string{"sonnet", "claude-haiku-4-5"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			u.piping("/compact\n").start("chat").exits(0, "nothing to summarize")
			u.piping("the old words\n/compact\n/compact\n").start("chat", "-m", model).
				exits(0, "goes on from its summary", "nothing to summarize")
			testkit.Equal(t, len(u.api.Requests()), 2)
			u.ok("ask", "--continue", "the new words")
			testkit.Contains(t, u.sentField("messages"), "the new words", "!the old words", "!Continue.")

			socket := u.dial()
			testkit.Contains(t, socket.call("run", `{"continue":true,"compact":true,"prompt":"x"}`), "takes no prompt")
			testkit.Contains(t, socket.call("run", `{"continue":true,"compact":true}`), `"stop_reason":"compacted"`)
		})
	}
}

func TestChatNamesAnUnknownCommand(t *testing.T) {
	t.Parallel()
	u := promptUser(t, nil)
	u.piping("/compcat\n/review\n/zzz\n/effort loud\n/new idea\n").start("chat").exits(0,
		"did you mean /compact?", "did you mean /a__review?", "no command /zzz; /help", "no level of effort",
		"/new takes nothing")
	testkit.Equal(t, len(u.api.Requests()), 0)
	u.piping("/tmp is full\n").ok("chat")
	testkit.Equal(t, u.lastRequest().Last().String(), "/tmp is full")
}
