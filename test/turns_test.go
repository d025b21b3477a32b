package test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// server-memory reads its file, changes it and writes it back, so two copies that write at once lose entities.
func TestWritesFromEveryWayInAreAllStored(t *testing.T) {
	const each = 50
	u := newUser(t)
	program, file := npm(t, "mcp-server-memory"), u.home+"/memory.jsonl"
	entry := object{"command": program, "env": object{"MEMORY_FILE_PATH": file}}
	one, two := u.project("one", object{"memory": entry}, nil), u.project("two", object{"notes": entry}, nil)
	t.Setenv("XDG_STATE_HOME", u.home+"/.local/state")
	server := mcpclient.Config{Name: "own", Command: program, Env: map[string]string{"MEMORY_FILE_PATH": file}}
	library := testkit.Must(bridge.Open(bridge.Config{Servers: []bridge.Server{{Config: server}}}, bridge.Options{}))
	defer library.Close()

	entities := func(way string, n int) object {
		return object{"entities": []object{{"name": fmt.Sprint(way, n), "entityType": "t", "observations": []string{}}}}
	}
	var script strings.Builder
	for n := range each {
		fmt.Fprintf(&script, "await tools.memory__create_entities(%s);\n", encode(entities("alone", n)))
	}
	first, second := one.dial(), two.dial()
	one.ok("call", "memory__read_graph")
	two.ok("call", "notes__read_graph")
	testkit.Must(library.Call(t.Context(), new(bridge.Caller), "own__read_graph", []byte("{}")))
	alone := one.start("script", testkit.Write(t, u.home+"/writes.js", script.String()), "--no-daemon")
	testkit.Await(t, file, "alone") // the others are up by now, so all four write together
	var ways sync.WaitGroup
	for way, write := range map[string]func(object) string{
		"one": func(o object) string { return first.call("tools/call", callParams("memory__create_entities", o)) },
		"two": func(o object) string { return second.call("tools/call", callParams("notes__create_entities", o)) },
		"library": func(o object) string {
			result, err := library.Call(t.Context(), new(bridge.Caller), "own__create_entities", []byte(encode(o)))
			return fmt.Sprint(string(result), err)
		},
	} {
		ways.Go(func() {
			for n := range each {
				testkit.Contains(t, write(entities(way, n)), fmt.Sprint(way, n))
			}
		})
	}
	ways.Wait()
	alone.ends(0, "!goes ahead")
	testkit.Equal(t, strings.Count(testkit.Read(file), `"entityType"`), 4*each)

	library.Close()
	u.ok("stop", "--all")
	testkit.Eventually(t, "no file of turns", func() bool {
		return len(testkit.Must(os.ReadDir(u.home+"/.local/state/mcpbridge/turns"))) == 0
	})
}

func TestCopiesBehindAScriptTakeTurnsToo(t *testing.T) {
	t.Parallel()
	const each = 30
	u := newUser(t)
	program, file := npm(t, "mcp-server-memory"), u.home+"/memory.jsonl"
	ways := map[string]object{
		"plain":  {"command": program},
		"script": {"command": u.script("run.sh", program)},
		"shell":  {"command": "sh", "args": []string{"-c", "cd /; A=1 " + program}},
	}
	lines := make(map[string]*line)
	for way, entry := range ways {
		lines[way] = u.project(way, object{"memory": set(entry, "env", object{"MEMORY_FILE_PATH": file})}, nil).dial()
		lines[way].call("tools/call", `{"name":"memory__read_graph"}`)
	}
	var writing sync.WaitGroup
	for way, line := range lines {
		writing.Go(func() {
			for n := range each {
				entity := object{"name": fmt.Sprint(way, n), "entityType": "t", "observations": []string{}}
				line.call("tools/call", callParams("memory__create_entities", object{"entities": []object{entity}}))
			}
		})
	}
	writing.Wait()
	testkit.Equal(t, strings.Count(testkit.Read(file), `"entityType"`), len(ways)*each)
}

func TestALogOverTheLimitFailsOnlyItsRead(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"files": object{"command": npm(t, "mcp-server-filesystem"), "args": []string{u.dir}}}, nil)
	log := testkit.Write(t, u.dir+"/big.log", strings.Repeat(`{"id":1,"level":"info","msg":"okay"}`, 1<<20))
	note := testkit.Write(t, u.dir+"/note", "still here")
	u.ok("call", "files__read_text_file", "path="+note)
	before := u.statusOf("files").PID
	u.start("call", "files__read_text_file", "path="+log).ends(1, "limits.messageBytes", "!state may be gone")
	testkit.Contains(t, u.ok("call", "files__read_text_file", "path="+note), "still here")
	same(t, "the server, before and after", before, u.statusOf("files").PID)
}
