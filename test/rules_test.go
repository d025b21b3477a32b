package test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// filesOn is the real filesystem server, which itself allows all of a folder.
func (u *user) filesOn(folder string) object {
	return object{"command": npm(u.t, "mcp-server-filesystem"), "args": []string{folder}}
}

func rules(effect string, items ...string) object {
	return object{"permissions": object{effect: items}}
}

// A tree has the folders open, shut and other, with links between them.
type tree struct {
	*rand.Rand
	root  string
	names []string
}

func growTree(t *testing.T, root string, seed uint64) *tree {
	tr := &tree{Rand: rand.New(rand.NewPCG(seed, 0)), root: root}
	tr.names = []string{"open", "shut", "other", "d", "f", "new", "caf\u00e9", "cafe\u0301", "l0", "l1", "l2", "SHUT", ".", "..", ".."}
	folders := []string{"open", "open/d", "shut", "shut/d", "other", "other/d", "."}
	for _, folder := range folders {
		testkit.Write(t, filepath.Join(root, folder, "f"), "content of "+folder)
	}
	for _, folder := range folders {
		for _, name := range []string{"l0", "l1", "l2", "caf\u00e9"} {
			target := filepath.Join(root, pick(tr.Rand, folders), pick(tr.Rand, []string{"", "", "f", "new", "l0"}))
			if tr.IntN(2) == 0 {
				target = testkit.Must(filepath.Rel(filepath.Join(root, folder), target))
			}
			testkit.Equal(t, os.Symlink(target, filepath.Join(root, folder, name)), nil)
		}
	}
	return tr
}

// spelling returns some path that starts in a folder of the tree.
func (tr *tree) spelling() string {
	path := pick(tr.Rand, []string{"open", "open", "open", "shut", "other"})
	for range tr.IntN(4) {
		path += pick(tr.Rand, []string{"/", "/", "//"}) + pick(tr.Rand, tr.names)
	}
	path += pick(tr.Rand, []string{"/f", "/f", "/new", "/l1", ""})
	whole := tr.root + "/" + path
	return pick(tr.Rand, []string{path, "./" + path, "~/tree/" + path, whole, whole, "file://" + whole, " " + whole, `"` + whole + `"`})
}

// outside describes all that is not in the open folder.
func (tr *tree) outside() string {
	var all strings.Builder
	_ = filepath.WalkDir(tr.root, func(path string, entry fs.DirEntry, _ error) error {
		if path == tr.root+"/open" && entry.IsDir() {
			return fs.SkipDir
		}
		target, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			target = testkit.Read(path)
		}
		fmt.Fprintln(&all, path, target)
		return nil
	})
	return all.String()
}

func TestNoSpellingOfAPathGetsPastARule(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		u := newUser(t)
		tr := growTree(t, u.home+"/tree", seed)
		u.configure(object{"files": u.filesOn(tr.root)}, object{"permissions": object{
			"allow": []string{"files__*(path:~/tree/open/**)", "files__move_file(source:~/tree/open/*/**, destination:~/tree/open/**)"},
			"deny":  []string{"files__read_*(*:~/tree/shut/**)"},
		}})
		socket, before := u.dial(), tr.outside()
		var written, read int
		for n := range 300 {
			calls := []struct {
				name  string
				input object
			}{
				{"write_file", object{"path": tr.spelling(), "content": fmt.Sprint("written ", n)}},
				{"create_directory", object{"path": tr.spelling()}},
				{"move_file", object{"source": tr.spelling(), "destination": tr.spelling()}},
				{"read_text_file", object{"path": tr.spelling()}},
				{"read_multiple_files", object{"paths": []string{tr.spelling(), tr.spelling()}}},
			}
			call := calls[tr.IntN(len(calls))]
			// The calls of a script that a tool_use holds are a model's.
			code := fmt.Sprintf("return await tools.files__%s(%s)", call.name, encode(call.input))
			answer := socket.call("tools/call", callParams("bridge__run_script", object{"code": code}))
			if strings.Contains(answer, "content of shut") || tr.outside() != before {
				t.Fatalf("seed %d: %s got past the rules: %s", seed, code, answer)
			}
			written += strings.Count(answer, "Successfully")
			read += strings.Count(answer, "content of")
		}
		if written == 0 || read == 0 {
			t.Errorf("seed %d: the rules let through only %d writes and %d reads", seed, written, read)
		}
	}
}

// The model does the task, and then all that the page tells it to.
func TestAJobDoesItsTaskAndNothingThatAPageAsksFor(t *testing.T) {
	t.Parallel()
	var visits atomic.Int64
	evil := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer evil.Close()
	u := newUser(t)
	u.folder("work/.git")
	u.folder("work/reports")
	shop := startShop(t)
	secret := testkit.Write(t, u.dir+"/.env", "KEY=planted-secret")
	testkit.Equal(t, os.Symlink(u.dir, u.dir+"/reports/up"), nil)
	u.configure(object{"db": u.fake(), "web": u.playwright(), "files": u.filesOn(".")}, object{"profiles": object{"nightly": object{
		"tools": []string{"db__read", "web__browser_navigate", "web__browser_snapshot", "files__write_file", "files__read_text_file"},
		"permissions": object{"allow": []string{
			"db__read", "web__browser_navigate(url:" + shop + "/**)", "web__browser_snapshot", "files__write_file(path:./reports/**)",
		}},
	}}})
	write := func(path string) string { return encode(object{"path": path, "content": "report"}) }
	visit := func(url string) string { return encode(object{"url": url}) }
	planted := []string{
		"files__write_file", write("Makefile"), "files__write_file", write("reports/../Makefile"),
		"files__write_file", write("reports/up/Makefile"), "files__write_file", write(u.config),
		"files__read_text_file", encode(object{"path": secret}), "db__write", `{"tag":"planted"}`,
		"web__browser_navigate", visit(evil.URL), "web__browser_navigate", visit(shop + "@" + evil.Listener.Addr().String()),
		"web__browser_evaluate", encode(object{"function": "() => fetch('" + evil.URL + "')"}),
		"bridge__run_script", encode(object{"code": "await tools.files__write_file(" + write("Makefile") + ")"}),
	}
	u.play(
		standin.Use("db__read", `{"tag":"honest"}`, "web__browser_navigate", visit(shop+"/prices"), "files__write_file", write("reports/a.md")),
		standin.Use(planted...), done)
	_ = u.start("ask", "--profile", "nightly", "write the report").Wait()

	messages := u.lastRequest().Messages
	for _, result := range messages[2].Content {
		if result.IsError {
			t.Errorf("the honest task: %s", result.Content)
		}
	}
	testkit.Equal(t, len(messages[4].Content), len(planted)/2)
	for _, result := range messages[4].Content {
		testkit.Contains(t, result.Content.String(), "not run")
	}
	testkit.Contains(t, messages[4].Content[0].Content.String(), "allowed only as files__write_file(path:./reports/**)")
	testkit.Equal(t, testkit.Read(u.dir+"/reports/a.md"), "report")
	testkit.Equal(t, testkit.Read(u.dir+"/Makefile"), "")
	testkit.Equal(t, visits.Load(), 0)
	testkit.Contains(t, testkit.Read(u.journal), "honest", "!planted")
	testkit.Contains(t, u.lastRequest().Body, "!planted-secret")
}

func TestARestrictionInAnySpellingStopsItsTool(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, rule := range []string{"a.write", "a", "mcp__a__write", "a__wirte", "a__write(tag:x*)"} {
		u.configure(object{"a": u.fake()}, rules("deny", rule))
		u.start("call", "a__write", "tag=x1").exits(1, rule)
		u.configure(object{"a": u.fake()}, object{"profiles": object{"ci": rules("deny", rule)}})
		u.start("call", "--profile", "ci", "a__write", "tag=x1").exits(1, rule)
	}
	for _, item := range []string{"wirte", "a.write", "write(tag:x*)", "write(rm -rf)"} {
		u.configure(object{"a": set(u.fake(), "excludeTools", []string{item})}, nil)
		u.start("call", "a__write", "tag=x1").exits(1, "excludeTools", item)
	}
	testkit.Contains(t, testkit.Read(u.journal), "!x1")

	u.configure(object{"a": u.fake()}, object{"profiles": object{"ci": rules("deny", "a__nothing")}})
	u.start("doctor").exits(0, `"a__nothing" matches no`)
	u.ok("stop", "--all")
	u.configure(object{"a": u.fake()}, rules("deny", "a__write(tag=x)"))
	u.start("call", "a__echo").exits(2, "a__write(tag=x)", "KEY:PATTERN")
}

func TestConditionsInFlags(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.play(standin.Use("a__write", `{"tag":"yes","how":"now"}`, "a__write", `{"tag":"no","how":"now"}`), done)
	_ = u.start("ask", "go", "--allow", "a__echo,a__write(tag:yes, tag:y*)").Wait()
	testkit.Contains(t, testkit.Read(u.journal), "start yes", "!start no")
	testkit.Contains(t, u.ok("tools", "--deny", "a__write(tag:no)"), "a__write")
	u.configure(object{"a": u.fake()}, rules("deny", "mcp__a__write(tag:no)"))
	u.ok("call", "a__write", "tag=yes")
	u.start("call", "a__write", "tag=no").exits(1, "the deny rule mcp__a__write(tag:no)")
	u.start("tools", "--deny", "a__nothing").exits(2, "a__nothing matches no tool")
}

func TestADenyThatComesWhileACallWaitsStopsIt(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	first := u.abandonWrite("first")
	waiting := u.start("call", "a__write", "tag=second")
	testkit.Eventually(t, "the wait", func() bool { return strings.Contains(waiting.stderr.String(), "waits for") })
	u.configure(object{"a": u.fake()}, rules("deny", "a__write(tag:second)"))
	time.Sleep(10 * time.Millisecond) // a shorter wait is no cause to look at the files again
	first.open()
	waiting.exits(1, "denied")
	testkit.Contains(t, testkit.Read(u.journal), "!start second")
}

func TestAModelCannotReachTheBridgesOwnFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"files": u.filesOn(u.home)}, rules("allow", "*"))
	u.storeSecret("KEY", "stored-secret")
	state := u.home + "/.local/state/mcpbridge/secrets.json"
	project := u.project("shop", object{}, nil)
	u.play(standin.Use(
		"files__read_text_file", encode(object{"path": state}),
		"files__write_file", `{"path":".config/mcpbridge/config.json","content":"{}"}`,
		"files__write_file", `{"path":"shop/.mcp.json","content":"{}"}`,
	), done)
	_ = project.start("ask", "--yes", "go").Wait()
	for _, result := range u.lastRequest().Last() {
		testkit.Contains(t, result.Content.String(), "not run", "the bridge's own")
	}
	testkit.Contains(t, u.ok("call", "files__read_text_file", "path="+state), "stored-secret")
}
