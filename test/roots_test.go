package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// homeServer is the real filesystem server on the whole home, which its roots narrow.
func homeServer(t *testing.T) *user {
	u := newUser(t)
	u.configure(object{"files": object{"command": npm(t, "mcp-server-filesystem"), "args": []string{"~"}, "roots": true}}, nil)
	for _, name := range []string{"diary.txt", "work/a.txt", "extra/b.txt"} {
		testkit.Write(t, u.home+"/"+name, "text of "+name)
	}
	return u
}

// readWithRoots reads a file, and answers the question for roots that comes first.
func (c *lineClient) readWithRoots(path string, folders ...string) string {
	c.t.Helper()
	var roots []object
	for _, folder := range folders {
		roots = append(roots, object{"uri": "file://" + folder})
	}
	answer := encode(object{"roots": roots})
	params := toolParams("read_text_file", encode(object{"path": path}))
	id := c.send("tools/call", params)
	if !c.modern {
		c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.Get([]byte(c.hears("roots/list")), "id"), answer))
		return c.answer(id)
	}
	asked := c.answer(id)
	testkit.Contains(c.t, asked, "roots/list")
	again := rawjson.With([]byte(params), "requestState", rawjson.Get([]byte(asked), "result", "requestState"))
	again = rawjson.With(again, "inputResponses", rawjson.With(nil, "mcpbridge", json.RawMessage(answer)))
	return c.ask("tools/call", string(again))
}

func TestRootsHoldFromTheFirstCall(t *testing.T) {
	t.Parallel()
	u := homeServer(t)
	u.start("call", "files__read_text_file", "path="+u.home+"/diary.txt").exits(1, "outside allowed")
	testkit.Contains(t, u.ok("call", "files__read_text_file", "path="+u.dir+"/a.txt"), "text of")
	other := u.folder("extra")
	other.start("call", "files__read_text_file", "path="+u.dir+"/a.txt").exits(1, "outside allowed")
}

func TestEachClientHasItsOwnRoots(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		u := homeServer(t)
		extra := u.home + "/extra"
		open := func() *lineClient { return u.lineClient(modern, `{"roots":{"listChanged":true}}`, "files") }
		testkit.Contains(t, open().readWithRoots(extra+"/b.txt", u.dir, extra), "text of")
		testkit.Contains(t, open().readWithRoots(extra+"/b.txt", u.dir), "outside allowed")
		testkit.Contains(t, open().readWithRoots(u.home+"/diary.txt", u.home, "/", u.dir), "outside allowed")
	})
}

func TestAClientsRootsMayChange(t *testing.T) {
	t.Parallel()
	u := homeServer(t)
	extra := u.home + "/extra"
	c := u.lineClient(false, `{"roots":{"listChanged":true}}`, "files")
	testkit.Contains(t, c.readWithRoots(extra+"/b.txt", u.dir, extra), "text of")
	c.write(`{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`)
	c.ask("ping", "{}")
	testkit.Contains(t, c.readWithRoots(extra+"/b.txt", u.dir), "outside allowed")
}

func TestAClientsExtensionsGiveItACopy(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	const apps = `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
	withApps := u.lineClient(true, apps).pidOfA()
	same(t, "the copy for equal extensions", withApps, u.lineClient(false, apps).pidOfA())
	plain := u.lineClient(false, "{}").pidOfA()
	distinct(t, "the copy for none", withApps, plain)
	same(t, "the copy for tasks", plain, u.lineClient(true, `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`).pidOfA())
}

func TestASavedListingServesEveryDirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.following(), "env", object{"CLAUDE_PROJECT_DIR": "${workspaceFolder}"})}, nil)
	u.ok("tools")
	testkit.Contains(t, u.folder("second").lineClient(false, "{}", "a").ask("tools/list", "{}"), "echo")
	u.ok("stop", "--all")
	testkit.Contains(t, u.folder("third").ok("tools"), "echo")
	u.started(1)
}

func TestAStaleListingStandsInForASlowServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake("-ttl", "1", "-hold", "start"), "b": u.fake()}, nil)
	u.ok("tools")
	u.ok("stop", "--all")
	hold := testkit.Write(t, u.home+"/hold", "")
	testkit.Write(t, u.home+"/tools", "added {}\n")
	merged := u.lineClient(false, "{}")
	testkit.Contains(t, merged.ask("tools/list", "{}"), "a__echo", "b__echo", "!a__added")
	withApps := u.lineClient(true, `{"extensions":{"x/y":{}}}`, "a")
	testkit.Contains(t, withApps.ask("tools/list", "{}"), "echo")
	testkit.Equal(t, os.Remove(hold), nil)
	testkit.Eventually(t, "the true listing", func() bool {
		return merged.changesHeard() > 0 && strings.Contains(merged.ask("tools/list", "{}"), "a__added")
	})
}
