package test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func (u *user) latestID() string {
	return testkit.Decode[[]struct{ ID string }](u.t, u.ok("history", "--json"))[0].ID
}

func (u *user) storedResults() int {
	const id = "[A-Z2-7]?????????????????????????"
	top := u.home + "/.local/state/mcpbridge/results/"
	return len(testkit.Must(filepath.Glob(top+id))) + len(testkit.Must(filepath.Glob(top+"*/"+id)))
}

func (u *user) conversationFile(id string) string {
	return u.home + "/.local/state/mcpbridge/conversations/" + id + ".jsonl"
}

func TestContinuePassesOverWhatWasNeverAnswered(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	firstPrompt := func() string { return u.lastRequest().Messages[0].Content.String() }
	fail := func(prompt string) {
		u.play(standin.Turn{Status: 404}, done)
		u.start("ask", prompt).exits(1)
	}
	u.ok("ask", "real")
	fail("unanswered")
	u.start("ask", "-c", "more").exits(0, "was never answered")
	testkit.Equal(t, firstPrompt(), "real")

	fail("try me again")
	u.ok("ask", "-c")
	testkit.Equal(t, firstPrompt(), "try me again")

	u.start("ask", standin.Declined).exits(1)
	declined := u.latestID()
	u.ok("ask", "-c", "something else")
	testkit.Equal(t, u.latestID(), declined)
	testkit.Contains(t, u.ok("history", "show", declined), "declined: ", "user: something else")
}

func TestResumeInAnotherDirectory(t *testing.T) {
	t.Parallel()
	begin := func(u *user) string {
		u.ok("ask", "go")
		return u.latestID()
	}
	t.Run("with the same tools", func(t *testing.T) {
		u := fakeUser(t, nil)
		u.folder("other").start("ask", "--resume", begin(u), "more").exits(0, "!began in")
	})
	t.Run("with a server that follows it", func(t *testing.T) {
		u := newUser(t)
		u.configure(object{"a": u.following()}, nil)
		id, other := begin(u), u.folder("other")
		other.start("ask", "--resume", id, "more").exits(2, "began in "+u.dir)
		testkit.Contains(t, other.dial().call("run", encode(object{"resume": id, "prompt": "more"})), "-32602", u.dir)
		testkit.Equal(t, len(u.api.Requests()), 1)

		testkit.Equal(t, os.Remove(u.dir), nil)
		other.start("ask", "--resume", id, "more").exits(0, u.dir+", which is gone")
	})
	t.Run("of another project", func(t *testing.T) {
		u := newUser(t)
		first := u.project("first", object{"a": u.fake()}, nil)
		id := begin(first)
		u.project("second", object{"a": u.fake()}, nil).start("ask", "--resume", id, "more").exits(2, first.dir)
		u.folder("first/inner").ok("ask", "--resume", id, "more")
	})
	t.Run("that began with a named config", func(t *testing.T) {
		u := fakeUser(t, nil)
		named := testkit.Write(t, u.dir+"/named.json", encode(object{"mcpServers": object{"a": u.fake()}}))
		id := begin(u.with("MCPBRIDGE_CONFIG=" + named))
		u.folder("other").start("ask", "--resume", id, "more").exits(2, u.dir)
		u.folder("other").ok("--config", named, "ask", "--resume", id, "more")
	})
	t.Run("from the first release", func(t *testing.T) {
		u := upgradedUser(t)
		u.configure(object{"a": u.fake()}, nil)
		u.folder("other").start("ask", "--resume", releasedConversation, "more").exits(2, u.dir)
		u.folder("work/inner").ok("ask", "--resume", releasedConversation, "more")
	})
}

func TestLongResultsGoWithTheirConversation(t *testing.T) {
	t.Parallel()
	u := upgradedUser(t)
	ask := func(flags ...string) {
		u.play(standin.Use("a__big", `{"tag":"x","n":50000}`), done)
		u.ok(append([]string{"ask", "go", "--yes"}, flags...)...)
		testkit.Contains(t, u.lastRequest().Last().String(), "[Shortened: ")
	}
	ask("--no-save")
	testkit.Equal(t, u.storedResults(), 1)
	ask()
	testkit.Equal(t, u.storedResults(), 2)
	id := u.latestID()
	testkit.Contains(t, testkit.Read(u.conversationFile(id)), `{"version":2,"id"`)
	u.ok("history", "delete", id)
	testkit.Equal(t, u.storedResults(), 1)
	u.ok("history", "delete", releasedConversation)
	testkit.Equal(t, u.storedResults(), 0)
}

func TestHistoryOfServerToolsAndEdits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	testkit.Write(t, u.home+"/.local/state/mcpbridge/results/"+releasedResult, "long")
	note := `[Shortened: this result has 9 bytes. Call bridge__read_result with id "` + releasedResult + `" to go on.]`
	found := []object{{"type": "web_search_result", "title": "Go\x1b[2J", "url": "https://example.com/go"}}
	content := ""
	for _, entry := range []object{
		{"version": 2, "id": "made", "dir": u.dir},
		{"message": object{"role": "user", "content": "search"}},
		{"message": object{"role": "assistant", "content": []object{
			{"type": "server_tool_use", "name": "web_search", "input": object{"query": "go"}},
			{"type": "web_search_tool_result", "content": found},
			{"type": "web_fetch_tool_result", "content": object{"error_code": "url_not_accessible"}},
		}}},
		{"edit": object{"from": 0, "to": 1, "why": "too long", "messages": []object{{"role": "user", "content": note}}}},
	} {
		content += encode(entry) + "\n"
	}
	testkit.Write(t, u.conversationFile("made"), content)
	testkit.Contains(t, u.ok("history", "show", "made"),
		`→ web_search {"query":"go"}`, "https://example.com/go", "✗ url_not_accessible", "edited: too long", "!\x1b")
	u.ok("history", "delete", "made")
	testkit.Equal(t, u.storedResults(), 0)
}
