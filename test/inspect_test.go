package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type listedEntry struct {
	Name, File, Scope, State, Reason string
	Entry                            struct{ Command string }
}

func TestListSaysWhatBecameOfEachEntryAndStartsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{
		"on": u.fake(), "off": set(u.fake(), "disabled", true), "both": object{"command": "mine"},
		"wrong": object{"args": []string{"x"}}, "here": object{"command": "./server"},
	}, object{"projects": object{"~/shop": object{"mcpServers": object{"private": u.fake()}}}})
	shop := u.project("shop", object{"both": object{"command": "theirs"}}, nil)
	states := func(u *user) string {
		var lines []string
		for _, e := range testkit.Decode[[]listedEntry](t, u.ok("list", "--json")) {
			lines = append(lines, fmt.Sprint(e.Name, " ", e.Scope, " ", e.State, " ", filepath.Base(e.File)))
		}
		return strings.Join(lines, "\n")
	}
	testkit.Contains(t, states(shop), "both user replaced config.json\nboth project enabled .mcp.json", "off user disabled",
		"on user enabled", "private local enabled config.json", "wrong user broken")
	testkit.Equal(t, testkit.Decode[listedEntry](t, shop.ok("get", "both", "--json")).Entry.Command, "theirs")
	shop.start("get", "both").exits(0, "There is also both in "+u.config, `"command": "theirs"`)
	shop.start("get", "wrong").exits(0, "broken", `needs either a "command" or a "url"`)
	shop.start("get", "none").exits(2, "mcpbridge list")
	testkit.Contains(t, states(u), "here user untrusted", "!private")

	testkit.Write(t, shop.dir+"/.mcp.json", encode(object{"mcpServers": object{"both": object{"command": "other"}}}))
	testkit.Contains(t, states(shop), "both user left-out", "both project untrusted")
	shop.start("list").exits(0, "NAME", "untrusted", "mcpbridge trust")
	u.started(0)
	testkit.Equal(t, fmt.Sprint(testkit.Must(filepath.Glob(u.home+"/mcpbridge*/*.sock"))), "[]")
}

func TestListAndGetMaskSecrets(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{
		"local": object{
			"command": "server",
			"args":    []string{"--token", "SECRET1", "--api-key=SECRET2", "postgresql://me:SECRET3@db/shop", "--key", "${STORED}"},
			"env":     object{"PASSWORD": "SECRET 4", "DSN": "SECRET5-unnamed", "A_KEY": "${A:-SECRET6}", "B_KEY": "${B}", "PORT": "80"},
		},
		"remote": object{
			"url":           "https://example.com/s/SECRET7aaaaaaaaaaaaaaaa/mcp?api_key=SECRET8",
			"headers":       object{"Authorization": "Bearer SECRET9", "X-Key": "Bearer ${C}"},
			"headersHelper": "helper --password SECRET10",
			"oauth":         object{"clientId": "me", "clientSecret": "SECRET11"},
		},
	}, nil)
	for _, args := range [][]string{{"list"}, {"list", "--json"}, {"get", "local"}, {"get", "remote"}} {
		u.start(args...).exits(0, "hidden", "!SECRET")
	}
	testkit.Contains(t, u.ok("list", "--json"), "${STORED}", "${B}", "Bearer ${C}", `"PORT":"80"`, "https://example.com/s/")
}

func TestTraceShowsACallsMessagesAndStderr(t *testing.T) {
	t.Parallel()
	const token = "tok-0123456789abcdef"
	for _, flag := range []string{"--no-daemon=false", "--no-daemon"} {
		u := newUser(t)
		u.configure(object{"a": set(u.wrapped("echo warming up $API_TOKEN >&2"), "env", object{"API_TOKEN": token})}, nil)
		call := u.start("call", flag, "--trace", "a__env")
		call.exits(0, token)
		testkit.Contains(t, "\n"+call.stderr.String(), "\n! warming up [hidden", `"method":"tools/call"`, "API_TOKEN=[hidden", "!"+token)
		u.start("call", flag, "--trace", "a__progress", "n=1").exits(0, `< {"jsonrpc":"2.0","method":"notifications/progress"`)
		u.start("call", flag, "--trace", "a__elicit").exits(0, `"method":"elicitation/create"`, `> {"jsonrpc":"2.0","id":"q`)
		u.start("call", flag, "--trace", "a__crash", "tag=oops").exits(1, "\n! fatal: oops [hidden", "!"+token)
		u.start("call", flag, "a__echo").exits(0, "!jsonrpc")
	}
}

func TestTraceShowsNothingOfAnotherCaller(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "parallel", true)}, nil)
	traced := u.start("call", "--trace", "a__read", `{"tag": "mine", "until": "`+u.home+`/never"}`)
	testkit.Await(t, u.journal, "start mine")
	u.ok("call", "a__progress", "n=2", "tag=theirs")
	u.ok("call", "a__elicit")
	u.start("call", "a__crash", "tag=theirs").exits(1)
	traced.ends(1, `"tag":"mine"`, "another call is using the server", "!notifications/progress", "!elicitation", `!"theirs"`)
	if trace := traced.stderr.String(); strings.Contains(trace, "! fatal") {
		t.Errorf("the trace has the stderr of another call:\n%s", trace)
	}
}

// wrapped is an entry for a script that runs some shell code, and then becomes a fake server.
func (u *user) wrapped(code string) object {
	command, args := fakemcp.Command("-scratch", u.home)
	script := u.script("server.sh", code+"\nexec "+command+" "+strings.Join(args, " "))
	return object{"command": "sh", "args": []string{script, u.journal}}
}

func TestDescriptionsReplaceAServersOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	describe := func(text string) {
		u.configure(object{"a": set(u.fake(), "descriptions", object{"echo": text, "ecko": "A slip."})}, nil)
	}
	describe("Counts the zebras in a paddock.")
	testkit.Contains(t, u.ok("tools", "--json"), "Counts the zebras", "!The echo tool", "The read tool")
	testkit.Contains(t, u.ok("search", "zebras"), "a__echo")
	u.start("doctor").exits(0, `"ecko" in its "descriptions" fits no tool`, `!"echo" in its`)
	describe("Counts the llamas in a paddock.")
	testkit.Contains(t, u.ok("tools", "--json"), "Counts the llamas")
}

func TestACrashSaysWhatTheServerLastPrinted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"API_TOKEN": "tok-0123456789"})}, nil)
	u.start("call", "a__crash", "tag=oops").exits(1, "exit status 3", "repeating it; its stderr ended with:", "fatal: oops [hidden", "!tok-0123456789")

	u.configure(object{"a": u.wrapped(`printf 'Traceback:\n    line 3\n\tline 4\n' >&2; exit 1`)}, nil)
	u.start("call", "a__echo").exits(1, "exit status 1", "Traceback:", "line 4")
	testkit.Contains(t, u.ok("logs", "a"), "INF     line 3", "INF     line 4")
}

func TestAnEditedServerIsRestartedUnlessThatLosesState(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.wrapped("export EDITION=one")}, nil)
	same(t, "a server whose data file has changed", u.pidOf("a"), u.pidOf("a"))
	u.wrapped("export EDITION=second")
	u.start("call", "a__env").exits(0, "EDITION=second", "!old code")

	u.start("call", "a__write").exits(0, "!old code")
	u.wrapped("export EDITION=the-third")
	u.start("call", "a__env").exits(0, "EDITION=second", "runs the old code", "server.sh has changed", "mcpbridge restart")
	u.start("doctor", "--json").exits(0, "it runs the old code")
	u.ok("restart", "a")
	u.start("call", "a__env").exits(0, "EDITION=the-third", "!old code")
	u.start("doctor", "--json").exits(0, "!old code")
}

func TestAServerThatWasOnlyListedStopsSoon(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"clients": u.fake(), "called": u.fake(), "listed": u.fake()}, nil)
	client := u.prepare("mcpbridge", "mcp", "clients")
	client.Stdin = nil
	input := testkit.Must(client.StdinPipe())
	testkit.Equal(t, client.Start(), nil)
	testkit.Must(fmt.Fprintln(input, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",`+
		`"capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`))
	testkit.Eventually(t, "the client's tools", func() bool { return strings.Contains(client.stdout.String(), "get_weather") })
	called := u.pidOf("called")
	u.ok("tools")
	clients, listed := u.statusOf("clients").PID, u.statusOf("listed").PID

	time.Sleep(10 * time.Second)
	gone(t, listed)
	running(t, "the server that was called", called)
	running(t, "the server of an open client", clients)
	testkit.Contains(t, u.ok("tools"), "listed__echo")
	testkit.Equal(t, u.statusOf("listed").State, "idle")

	testkit.Equal(t, input.Close(), nil)
	client.ends(0)
	gone(t, clients)
}

func TestAMendedServerStartsAtOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.wrapped("exit 3")}, nil)
	testkit.Eventually(t, "a long wait", func() bool {
		failing := u.start("call", "a__env")
		failing.exits(1)
		return strings.Contains(failing.stderr.String(), "keeps failing")
	})
	u.wrapped("export EDITION=mended")
	u.start("call", "a__env").exits(0, "EDITION=mended")
}
