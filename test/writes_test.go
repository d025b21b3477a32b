package test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A slowWrite is a call of a__write that is at its server, and stays there until its gate is opened.
type slowWrite struct {
	*process
	gate string
}

// startWrite starts a write that the server finishes even if it is cancelled.
func (u *user) startWrite(tag string) slowWrite {
	u.t.Helper()
	gate := u.home + "/gate-" + tag
	p := u.start("call", "a__write", encode(object{"tag": tag, "how": "late", "until": gate}))
	testkit.Await(u.t, u.journal, "start "+tag)
	return slowWrite{p, gate}
}

func (w slowWrite) open() { testkit.Write(w.t, w.gate, "") }

func (w slowWrite) finish() {
	w.t.Helper()
	w.open()
	w.ends(0)
}

// abandonWrite starts a slow write and interrupts its caller.
func (u *user) abandonWrite(tag string) slowWrite {
	u.t.Helper()
	w := u.startWrite(tag)
	testkit.Equal(u.t, w.Process.Signal(os.Interrupt), nil)
	_ = w.Wait()
	testkit.Eventually(u.t, "the cancelled call in the log", func() bool {
		return strings.Contains(u.ok("calls"), "a__write")
	})
	return w
}

// writeWaits fails the test if a write reaches a server within the caller's patience.
func (u *user) writeWaits(patience string) {
	u.t.Helper()
	p := u.start("call", "a__write", "tag=impatient", "--timeout", patience)
	_ = p.Wait()
	if journal := testkit.Read(u.journal); strings.Contains(journal, "start impatient") {
		u.t.Fatalf("a write ran while an earlier one was unfinished:\n%s", journal)
	}
	p.exits(1)
}

// order returns the starts and ends of calls in the journal.
func (u *user) order() string {
	var steps []string
	for step := range strings.Lines(testkit.Read(u.journal)) {
		if strings.HasPrefix(step, "start ") || strings.HasPrefix(step, "end ") {
			steps = append(steps, strings.TrimSpace(step))
		}
	}
	return strings.Join(steps, ", ")
}

func TestCopiesOfAnEntryHaveOneWriteQueue(t *testing.T) {
	t.Parallel()
	withMode := func(u *user, mode string) {
		u.configure(object{"a": set(u.fake(), "env", object{"MODE": mode}), "files": u.following()}, nil)
	}
	for name, secondCaller := range map[string]func(*user) *user{
		"another directory": func(u *user) *user { return u.folder("other") },
		"other variables":   func(u *user) *user { return u.with("MODE=second") },
		"other variables in another directory": func(u *user) *user {
			return u.with("MODE=second").folder("other")
		},
		"an edit of env": func(u *user) *user {
			withMode(u, "edited")
			return u
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t).with("MODE=first")
			withMode(u, "${MODE}")
			first := u.startWrite("first")
			caller := secondCaller(u)
			second := caller.start("call", "a__write", "tag=second")
			caller.writeWaits("500ms")
			first.finish()
			second.ends(0, "did second")
			testkit.Equal(t, u.order(), "start first, end first, start second, end second")
		})
	}
}

func TestCopiesForTwoDirectoriesWriteAtOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake("-instructions", "."), "cwd", ".")}, nil)
	first := u.startWrite("first")
	u.folder("other").start("call", "a__write", "tag=second").ends(0, "!goes ahead")
	first.finish()
}

func TestALongWriteHoldsUpAnotherProcessOnlyForAWhile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.following()}, nil)
	first := u.startWrite("first")
	u.folder("other").start("call", "a__write", "tag=second", "--no-daemon").ends(0, "did second", "goes ahead")
	first.finish()
	testkit.Equal(t, u.order(), "start first, start second, end second, end first")
}

func TestTheQueueIsLiftedOnlyIfEveryScopeSaysSo(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]any{"parallel": true, "readOnly": []string{"write"}} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			lifted := object{"a": set(u.fixed(), key, value)}
			one := u.project("one", lifted, nil)
			two := u.project("two", lifted, nil)
			same(t, "the server", one.pidOf("a"), two.pidOf("a"))
			t.Run("all say so", func(t *testing.T) {
				first := one.on(t).startWrite("overlapped")
				two.on(t).start("call", "a__write").ends(0)
				first.finish()
			})
			t.Run("one does not", func(t *testing.T) {
				strict := u.on(t).project("strict", object{"a": u.fixed()}, nil)
				same(t, "the server", one.on(t).pidOf("a"), strict.pidOf("a"))
				first := one.on(t).startWrite("alone")
				two.on(t).writeWaits("300ms")
				strict.writeWaits("300ms")
				first.finish()
			})
		})
	}
}

func TestAWriteThatWasGivenUpHoldsBackLaterOnes(t *testing.T) {
	t.Parallel()
	t.Run("until its late answer", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		draft := u.abandonWrite("draft")
		final := u.start("call", "a__write", "tag=final")
		u.writeWaits("2500ms") // longer than a short fixed grace period would be
		final.says("was given up")
		u.start("call", "a__read", "tag=read").ends(0)
		draft.open()
		final.ends(0, "did final", "mcpbridge restart a")
		testkit.Equal(t, u.order(), "start draft, start read, end read, end draft, start final, end final")
	})
	t.Run("until a restart", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		old := u.pidOf("a")
		u.abandonWrite("draft")
		final := u.start("call", "a__write", "tag=final")
		final.says("was given up")
		u.start("restart", "a").ends(0)
		final.ends(0, "did final")
		gone(t, old)
		testkit.Equal(t, u.order(), "start draft, start final, end final")
	})
	t.Run("until its own timeout", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, object{"limits": object{"timeout": "2s"}})
		u.abandonWrite("draft")
		u.start("call", "a__write", "tag=final", "--timeout", "5m").ends(0, "did final")
	})
}
