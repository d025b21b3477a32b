package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// answerPrompt matches the prompts of an approval, a confirmation and a form's field.
var answerPrompt = regexp.MustCompile(`why not: |\[y/N\] |  > `)

// answer waits for a question, and then for the prompt from which keys count, and types keys.
func (p *process) answer(question, keys string) {
	p.t.Helper()
	p.expect(question, "")
	testkit.Eventually(p.t, "the prompt for "+question, func() bool {
		return answerPrompt.MatchString(p.stdout.String()[p.seen:])
	})
	p.expect(answerPrompt.FindString(p.stdout.String()[p.seen:]), keys)
}

// askHeld starts a run on 80 columns and 24 rows. The model writes the first turn once release is called.
func (u *user) askHeld(turns ...standin.Turn) (p *process, release func()) {
	released := make(chan struct{})
	script := standin.Script(turns...)
	u.api.Play(func(request *standin.Request) standin.Turn {
		<-released
		return script(request)
	})
	p = u.with("NO_COLOR=1").terminal("ask", "go")
	testkit.Equal(u.t, pty.Setsize(p.tty, &pty.Winsize{Rows: 24, Cols: 80}), nil)
	return p, func() { close(released) }
}

func (u *user) askOnSmallScreen(turns ...standin.Turn) *process {
	p, release := u.askHeld(turns...)
	release()
	return p
}

func TestKeysBeforeAQuestionAreNoAnswer(t *testing.T) {
	t.Parallel()
	for name, early := range map[string]string{
		"a line":            "a\n",
		"a half-typed line": "a",
		"a paste":           "y\na\ny\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			p, release := u.askHeld(standin.Use("a__write", `{"tag":"unread"}`), done)
			p.expect("", early)
			p.expect("a", "") // the terminal's echo
			release()
			p.answer("Typed too early to count", "\n")
			p.ends(0)
			testkit.Contains(t, testkit.Read(u.journal), "!unread")
			testkit.Contains(t, u.ok("doctor"), "!mcpbridge revoke")
		})
	}
}

func TestOneAnswerServesOneQuestion(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	p := u.askOnSmallScreen(standin.Use("a__write", `{"tag":"first"}`, "a__write", `{"tag":"second"}`), done)
	p.answer(`Approve a__write? tag: "first"`, "y\ny\nuse a table\n")
	p.expect(`Approve a__write? tag: "second"`, "")
	p.answer("y use a table", "\x1b[A\n") // Up recalls it
	p.ends(0)
	testkit.Contains(t, testkit.Read(u.journal), "end first", "!second")
	testkit.Contains(t, u.lastRequest().Body, `declined this call: y\nuse a table`)
}

func TestASentenceIsANoWithThatReason(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("더 작은 파일로 ", 400) + "해 주세요"
	for name, c := range map[string]struct{ keys, reason string }{
		"that begins with a choice": {"a file would be better", "a file would be better"},
		"that begins with no":       {"no need for it", "no need for it"},
		"that begins with stop":     {"stop using tabs", "stop using tabs"},
		"after no":                  {"No, use the other", "use the other"},
		"long and Korean":           {long, long},
		"corrected":                 {"wrong\x15다른 파알\x7f일", "다른 파일"},
		"pasted":                    {"\x1b[200~a\rb\x1b[201~", "a\nb"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			p := u.askOnSmallScreen(standin.Use("a__write", "{}"), done)
			p.answer("Approve a__write?", "ㅛ\r")
			p.answer("ㅛ is not one of the choices", c.keys+"\r")
			p.ends(0)
			testkit.Equal(t, u.lastRequest().Last().String(), "not run: the user declined this call: "+c.reason)
		})
	}
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d of the notes\n", i+1)
	}
	return text.String()
}

func TestAnEditIsShownAsADiff(t *testing.T) {
	t.Parallel()
	u := filesUser(t)
	before := numberedLines(30)
	after := strings.Replace(before, "15 of the notes", "15 of our notes", 1)
	testkit.Write(t, u.dir+"/메모.md", before)
	edit := object{"path": "메모.md", "edits": []object{{"oldText": before, "newText": after}}}
	p := u.askOnSmallScreen(standin.Use("files__edit_file", encode(edit)), done)
	p.expect(strings.Join([]string{
		"    ⋯ folded: 12 unchanged lines",
		"    │ line 13 of the notes",
		"    │ line 14 of the notes",
		"  - │ line 15 of the notes",
		"                 ^^^",
		"  + │ line 15 of our notes",
		"                 ^^^",
	}, "\r\n"), "")
	p.answer(`Approve files__edit_file? path: "메모.md"`, "y\n")
	p.ends(0)
	testkit.Equal(t, testkit.Read(u.dir+"/메모.md"), after)
}

func TestALongCallFoldsToTheScreen(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	arguments := fmt.Sprintf(`{"content":%s,"path":"big.md","force":true}`, encode(numberedLines(1000)))
	p := u.askOnSmallScreen(standin.Use("a__write", arguments), done)
	p.answer(`Approve a__write? path: "big.md"`, "")
	screen := p.stdout.String()
	testkit.Contains(t, screen, "│ line 1 of", "more rows", "force: true", "Some is folded: [v] view all", "!line 240")
	if rows := strings.Count(screen, "\n") + 1; rows > 24 {
		t.Errorf("the question takes %d rows of 24:\n%s", rows, screen)
	}
	p.expect("", "v\n")
	p.expect("│ line 240 of", "")
	p.answer("[v] view more", "v\n")
	p.expect("│ line 1000 of", "")
	p.answer(`Approve a__write? path: "big.md"`, "n\n")
	p.ends(0)
}

func TestNoAndStop(t *testing.T) {
	t.Parallel()
	const script = `try { await tools.a__write({tag: "first"}) } catch {}
		for (;;) { try { await tools.a__read({tag: "later"}) } catch {} }`
	for name, first := range map[string][]string{
		"a call":   {"a__write", `{"tag":"first"}`},
		"a script": {"bridge__run_script", encode(object{"code": script})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			calls := slices.Concat(first, []string{"a__read", `{"tag":"later"}`, "a__write", `{"tag":"later"}`})
			p := u.askOnSmallScreen(standin.Use(calls...), done)
			p.answer("[s] no, and stop", "s wrong folder\n")
			p.expect("--resume", "")
			p.ends(1, "stopped at a declined call", "!needs approval", "!scriptCalls")
			testkit.Contains(t, testkit.Read(u.journal), "!first", "!later")
			testkit.Equal(t, len(u.api.Requests()), 1)

			testkit.Contains(t, u.ok("ask", "--continue", "go on"), "Done.")
			testkit.Contains(t, u.lastRequest().Body, "wrong folder", "stopped the work")
		})
	}
}

func TestCtrlCAtAnApproval(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	p := u.askOnSmallScreen(standin.Use("a__write", `{"tag":"unwanted"}`), done)
	p.answer("Approve a__write?", "y\x03")
	p.expect("cancelled", "")
	p.ends(1)
	testkit.Contains(t, testkit.Read(u.journal), "!unwanted")
}

func TestTheFormOfServerEverything(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"e": object{"command": npm(t, "mcp-server-everything")}}, nil)
	p := u.with("NO_COLOR=1").terminal("call", "e__trigger-elicitation-request")
	for _, step := range [][2]string{
		{"Answer it?", "y"},
		{"String (text)", ""},
		{"needs an answer", "김하늘"},
		{"Boolean (y or n, optional)", "maybe"},
		{"it must be y or n", "y"},
		{"default It was a dark", ""},
		{"an email address", "not-an-email"},
		{"such as kim@example.com", "kim@example.com"},
		{"a URL", "example"},
		{"it must be a URL", ""},
		{"YYYY-MM-DD", "2001-02-30"},
		{"it must be a date", "2001-02-03"},
		{"(integer, 1 to 100, default 42)", "500"},
		{"it must be 1 to 100", "50"},
		{"0 to 1000", "2.5"},
		{"6. Phoebe", "7"},
		{"a number from 1 to 6", "joey"},
		{"1 to 3 items", "1,2,3,4"},
		{"and has 4", "2, Drums"},
		{"1. Superman", "3"},
		{"1. Tuna", "Salmon"},
		{"1. Cats", "Dogs"},
	} {
		p.answer(step[0], step[1]+"\n")
	}
	p.expect("pet-2", "")
	p.ends(0, `"name": "김하늘"`, `"integer": 50`, `"Joey"`, `"Piano"`, `"hero-3"`, `"fish-2"`)
}
