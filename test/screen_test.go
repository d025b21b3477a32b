package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/columns"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var (
	styleCode  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	cursorCode = regexp.MustCompile("\n|\r\x1b\\[K|\r|\x1b\\[A|\x1b\\[\\?[0-9]+[hl]")
)

// replay returns the rows, with their styles, that output leaves on a terminal of that height and in its scrollback.
func replay(output string, height int) []string {
	rows := []string{""}
	at := 0
	texts := cursorCode.Split(output, -1)
	for i, code := range append(cursorCode.FindAllString(output, -1), "") {
		rows[at] += texts[i]
		switch code {
		case "\n":
			at++
			if at == len(rows) {
				rows = append(rows, "")
			}
		case "\r\x1b[K":
			rows[at] = ""
		case "\x1b[A":
			at = max(at-1, len(rows)-height, 0)
		}
	}
	return strings.Split(strings.TrimSpace(strings.Join(rows, "\n")), "\n")
}

// lastScreen waits for a command's last words, and returns what its terminal then holds, without styles.
func (p *process) lastScreen(words string) string {
	p.t.Helper()
	p.expect(words, "")
	p.expect("\n", "")
	p.exits(0)
	return styleCode.ReplaceAllString(strings.Join(replay(p.stdout.String(), 40), "\n"), "")
}

func TestAnAnswerIsRenderedOnlyOnAColourTerminal(t *testing.T) {
	t.Parallel()
	const answer = "# Plan\n\n- **one** [site](http://a.test)\n- `two` &#27;[2J"
	u := fakeUser(t, nil)
	u.play(standin.Say(answer))
	testkit.Contains(t, u.terminal("ask", "hi").lastScreen("1 turn"),
		"Plan\n\n• one site (http://a.test)\n• two \\u001b[2J\n1 turn", "!#", "!waiting")
	u.play(standin.Say(answer))
	testkit.Equal(t, u.ok("ask", "hi"), answer+"\n")
	for _, plain := range []string{"NO_COLOR=1", "TERM=dumb"} {
		u.play(standin.Say(answer))
		p := u.with(plain).terminal("ask", "hi")
		testkit.Contains(t, p.lastScreen("1 turn"), answer)
		testkit.Contains(t, p.stdout.String(), "!\x1b")
	}
}

func TestATallBlockIsShownAsItComesAndLeftOnce(t *testing.T) {
	t.Parallel()
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprintf("line %d", i))
	}
	text := strings.Join(lines, "\n")
	seen := make(chan struct{})
	turn := standin.Say(text)
	turn.BeforeStop = func() { <-seen }
	u := fakeUser(t, nil)
	u.play(turn)
	p := u.terminal("ask", "hi")
	p.expect("line 99", "")
	p.expect("waiting for the model · ", "")
	close(seen)
	before, _, _ := strings.Cut(p.lastScreen("1 turn"), "\n1 turn")
	testkit.Equal(t, before, text)
}

func TestTheSpinnerNamesTheCallBeingWritten(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	turn := standin.Use("a__echo", `{"tag":"x"}`)
	turn.BeforeStop = func() { <-seen }
	u := fakeUser(t, nil)
	u.play(turn, standin.Say("Done."))
	p := u.terminal("ask", "hi")
	p.expect("writing a call to a__echo", "")
	close(seen)
	testkit.Contains(t, p.lastScreen("2 turns"), "✓ a__echo", "\n  └ ", "!writing")
}

func TestAStartingServerIsNamed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"tools"}, {"call", "slow__echo"}, {"ask", "hi"}} {
		u := newUser(t)
		u.configure(object{"slow": u.fake("-hold", "start")}, nil)
		testkit.Write(t, u.home+"/hold", "")
		p := u.terminal(args...)
		p.expect("starting slow", "")
		testkit.Equal(t, os.Remove(u.home+"/hold"), nil)
		p.exits(0)
	}
}

func TestAResultGetsALineOrAllThatItNeeds(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	testkit.Write(t, u.dir+"/long.txt", "first \x1b[2J\n"+strings.Repeat("한글 filler\n", 200)+"the last line")
	read := standin.Use("workspace__read", `{"path":"long.txt"}`)
	u.play(read, standin.Say("Done."))
	testkit.Contains(t, u.terminal("ask", "hi").lastScreen("2 turns"), `first \u001b[2J`, "…\nDone.", "!the last line")
	u.play(read, standin.Say("Done."))
	u.start("ask", "--verbose", "hi").exits(0, `"path": "long.txt"`, "the last line", "!\x1b")
}

func TestAScriptsCallsDoNotFloodTheScreen(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	code := "for (let n = 0; n < 300; n++) await tools.a__echo({n}); await tools.a__fail({}).catch(() => 0); return 'ok'"
	u.play(standin.Use("bridge__run_script", encode(object{"code": code})), standin.Say("Done."))
	screen := u.terminal("ask", "--yes", "hi").lastScreen("2 turns")
	testkit.Contains(t, screen, "✓ bridge__run_script", "\n  ✓ a__echo", "\n  ✗ a__fail", "(301 calls in all, 1 failed)")
	testkit.Equal(t, strings.Count(screen, "✓ a__echo"), 5)
}

func TestCtrlCOnACallSaysThatItsOutcomeIsUnknown(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	p := u.terminal("call", "a__progress", "n=1000", "ms=100")
	p.expect("a__progress 1", "\x03")
	p.expect("outcome is unknown", "")
	p.exits(-1)
}

func TestATableCutsItsKeysLast(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil).folder(strings.Repeat("긴폴더", 20) + "/end")
	u.ok("ask", "회의록을 요약하고 할 일을 정리해 줘")
	screen := u.terminal("history").lastScreen("정리해 줘")
	testkit.Contains(t, screen, "폴더/end")
	heading, row, _ := strings.Cut(screen, "\n")
	before, _, _ := strings.Cut(row, "회의록")
	testkit.Equal(t, columns.Width(before), strings.Index(heading, "PROMPT"))
	if columns.Width(row) > 120 {
		t.Errorf("the row is wider than the terminal: %q", row)
	}
}
