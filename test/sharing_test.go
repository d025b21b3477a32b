package test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestOnlyAnEntryThatFollowsTheDirectoryStartsAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"shared": u.fake(), "files": u.following()}, nil)
	callers := []*user{u, u.folder("work/src"), u.project("project", object{}, nil)}
	for _, caller := range callers {
		same(t, "the shared server from "+caller.dir, u.pidOf("shared"), caller.pidOf("shared"))
		testkit.Contains(t, caller.ok("call", "files__env"), "cwd="+caller.dir+"\n")
		same(t, "the daemon from "+caller.dir, u.status().PID, caller.status().PID)
	}
	u.started(1 + len(callers))
}

func TestWhichEntriesOfTwoProjectsAreOneProcess(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.project("first", object{"a": u.fixed()}, nil)
	pid := first.pidOf("a")
	for i, c := range []struct {
		name   string
		server string
		entry  object
		env    []string
		shared bool
	}{
		{name: "the same entry", entry: u.fixed(), shared: true},
		{name: "another timeout", entry: set(u.fixed(), "timeout", "5m"), shared: true},
		{name: "another filter", entry: set(u.fixed(), "excludeTools", []string{"write"}), shared: true},
		{name: "another locale in the shell", entry: u.fixed(), env: []string{"LANG=ko_KR.UTF-8"}, shared: true},
		{name: "another name", server: "b", entry: u.fixed()},
		{name: "other arguments", entry: set(u.fake("-page", "9"), "cwd", u.home)},
		{name: "another directory", entry: u.fake()},
		{name: "another env", entry: set(u.fixed(), "env", object{"MODE": "test"})},
		{name: "another proxy in the shell", entry: u.fixed(), env: []string{"HTTPS_PROXY=" + u.api.URL}},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := cmp.Or(c.server, "a")
			second := u.on(t).with(c.env...).project(fmt.Sprint("project", i), object{server: c.entry}, nil)
			if c.shared {
				same(t, "the server", pid, second.pidOf(server))
			} else {
				distinct(t, "the server", pid, second.pidOf(server))
			}
		})
	}
	same(t, "the first project's server, before and after", pid, first.pidOf("a"))
	testkit.Contains(t, first.ok("tools"), "a__write")
}

func TestOneCommandNameForTwoPrograms(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	entry := u.fixed()
	program := entry["command"]
	entry["command"] = "server"
	for _, version := range []string{"old", "new"} {
		path := u.script(version+"/bin/server", fmt.Sprintf(`VERSION=%s exec %q "$@"`, version, program))
		shell := u.with("PATH=" + filepath.Dir(path) + ":" + os.Getenv("PATH"))
		project := shell.project(version, object{"a": entry}, nil)
		testkit.Contains(t, project.ok("call", "a__env"), "VERSION="+version)
	}
}

func TestTwoProjectsShareAnHTTPSession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	remote := startSessions(t)
	as := func(account string) object {
		return object{"a": object{"url": remote.URL, "headers": object{"Authorization": "Bearer " + account}}}
	}
	testkit.Equal(t, u.project("first", as("work"), nil).ok("call", "a__write"), "in session 1")
	testkit.Equal(t, u.project("second", as("work"), nil).ok("call", "a__write"), "in session 1")
	testkit.Equal(t, u.project("third", as("home"), nil).ok("call", "a__write"), "in session 2")
}

func TestPrivateServers(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	shared := u.pidOf("a")
	file := testkit.Write(t, u.home+"/other.json", encode(object{"mcpServers": object{"a": u.fixed()}}))
	t.Run("--no-daemon", func(t *testing.T) {
		answer := u.on(t).ok("--no-daemon", "call", "a__env")
		testkit.Contains(t, answer, fmt.Sprintf("!pid=%d\n", shared))
	})
	t.Run("MCPBRIDGE_SOCKET", func(t *testing.T) {
		private := u.on(t).with("MCPBRIDGE_SOCKET=" + u.home + "/own.sock")
		distinct(t, "the server", shared, private.pidOf("a"))
		private.ok("stop")
	})
	t.Run("serve --config", func(t *testing.T) {
		service, _ := u.on(t).serve("--config", file)
		private := u.on(t).with("MCPBRIDGE_CONFIG=" + file)
		same(t, "the daemon for that config", service.Process.Pid, private.status().PID)
		distinct(t, "the server", shared, private.pidOf("a"))
	})
	same(t, "the shared server, before and after", shared, u.pidOf("a"))
}

func TestTwoHundredWritesAcrossAConfigEdit(t *testing.T) {
	t.Parallel()
	const directories, writes = 5, 200
	program := npm(t, "mcp-server-memory")
	u := newUser(t)
	graph := u.home + "/memory.jsonl"
	configure := func(edition string) {
		memory := object{"command": program, "env": object{"MEMORY_FILE_PATH": graph, "EDITION": edition}}
		u.configure(object{"memory": memory, "files": u.following()}, nil)
	}
	configure("first")
	var lines []*line
	for i := range directories {
		lines = append(lines, u.folder(fmt.Sprint("dir", i)).dial())
	}
	send := func(from, to int) {
		for n := from; n < to; n++ {
			entity := object{"name": fmt.Sprint("e", n), "entityType": "t", "observations": []string{}}
			params := callParams("memory__create_entities", object{"entities": []object{entity}})
			lines[n%directories].send(n, "tools/call", params)
		}
	}

	send(0, writes/2)
	testkit.Await(t, graph, `"entity"`)
	configure("second")
	send(writes/2, writes)
	for n := range writes {
		testkit.Contains(t, lines[n%directories].next(), `"result"`, `!"isError":true`)
	}
	if stored := strings.Count(testkit.Read(graph), `"entity"`); stored != writes {
		t.Errorf("%d of %d acknowledged writes were stored", stored, writes)
	}
}
