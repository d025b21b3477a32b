package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// saveListings lists the tools and ends the daemon, which leaves what a second day begins with.
func (u *user) saveListings() string {
	u.t.Helper()
	tools := u.ok("tools", "--json")
	u.ok("stop")
	return tools
}

// offer gives fake servers a further tool from their next start, by no change that the bridge can see.
func (u *user) offer(name string, readOnly bool) {
	testkit.Write(u.t, u.home+"/tools", fmt.Sprintf(`%s {"readOnlyHint":%t,"openWorldHint":false}`, name, readOnly))
}

func (u *user) listingFile() string {
	u.t.Helper()
	files := testkit.Must(filepath.Glob(u.home + "/.local/state/mcpbridge/listings/*"))
	files = slices.DeleteFunc(files, func(path string) bool { return filepath.Ext(path) == ".lock" })
	if len(files) != 1 {
		u.t.Fatalf("the saved listings are %q, want one", files)
	}
	return files[0]
}

func (u *user) editListing(edit func(file object)) {
	u.t.Helper()
	path := u.listingFile()
	file := testkit.Decode[object](u.t, testkit.Read(path))
	edit(file)
	testkit.Write(u.t, path, encode(file))
}

func TestAServerWithASavedListingIsIdle(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake("-instructions", "Use a."), "b": u.fake("-resources")}, nil)
	u.ok("ask", "hello")
	live := u.lastRequest().Body
	tools := u.saveListings()
	u.started(2)

	testkit.Equal(t, u.ok("tools", "--json"), tools)
	testkit.Contains(t, u.ok("search", "weather"), "a__get_weather")
	u.ok("ask", "hello")
	testkit.Equal(t, string(u.lastRequest().Body), string(live))
	testkit.Equal(t, u.statusOf("a"), serverStatus{Name: "a", State: "idle"})
	u.started(2)

	u.ok("call", "a__echo")
	testkit.Equal(t, u.statusOf("a").State, "ready")
	testkit.Equal(t, u.statusOf("b").State, "idle")
	u.started(3)

	testkit.Contains(t, u.ok("call", "bridge__read_resource", "uri=note://1"), "the note's text")
	u.started(4)
}

func TestWithNoSavedListing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
	u.ok("call", "a__echo")
	u.ok("stop")
	u.started(1) // call starts only its own server

	testkit.Eventually(t, "status starting b", func() bool { return u.statusOf("b").State == "ready" })
	testkit.Equal(t, u.statusOf("a").State, "idle")
}

func TestAServerStartsAsTheModelBeginsACall(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.saveListings()
	ended := make(chan struct{})
	endTurn := sync.OnceFunc(func() { close(ended) })
	defer endTurn()
	turn := standin.Use("a__write", `{"tag":"w"}`)
	turn.BeforeStop = func() { <-ended }
	u.play(turn, done)

	p := u.start("ask", "go", "--yes")
	testkit.Eventually(t, "the server's start before the turn's end", func() bool { return len(u.pids()) == 2 })
	testkit.Equal(t, u.order(), "")
	endTurn()
	p.ends(0)
	u.modelRead("did w")
}

func TestACallIsJudgedOnTheRunningServersListing(t *testing.T) {
	t.Parallel()
	saved := func(t *testing.T) *user {
		t.Parallel()
		u := fakeUser(t, nil)
		u.offer("tidy", true)
		u.saveListings()
		return u
	}
	t.Run("a read that has become a write needs approval", func(t *testing.T) {
		u := saved(t)
		u.offer("tidy", false)
		u.play(standin.Use("a__tidy", `{"tag":"unapproved"}`), done)
		u.start("ask", "go").exits(1, "--allow a__tidy")
		testkit.Equal(t, u.order(), "")
	})
	t.Run("a tool that is gone is not sent", func(t *testing.T) {
		u := saved(t)
		u.offer("fresh", true)
		u.start("call", "a__tidy", "tag=gone").exits(2, "no tool is named")
		testkit.Equal(t, u.order(), "")
	})
	t.Run("a new tool is found", func(t *testing.T) {
		u := saved(t)
		u.offer("fresh", true)
		testkit.Equal(t, u.ok("call", "a__fresh", "tag=new"), "did new")
	})
}

func TestASavedListingIsReplacedWhenItsServerStarts(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"call", "a__echo"}, {"doctor"}, {"restart"}, {"restart", "a"}} {
		t.Run(fmt.Sprint(command), func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			u.saveListings()
			u.offer("fresh", true)
			testkit.Contains(t, u.ok("tools"), "!a__fresh")

			u.ok(command...)
			u.started(2)
			u.ok("stop")
			testkit.Contains(t, u.ok("tools"), "a__fresh")
			u.started(2)
		})
	}
}

func TestWhenASavedListingIsUsed(t *testing.T) {
	t.Parallel()
	// The entry's program is a script, and one of its arguments is a file.
	program := func(u *user, comment string) {
		u.script("server", fmt.Sprintf(`exec %q "$@" # %s`, u.fake()["command"], comment))
	}
	entry := func(u *user, flags ...string) object {
		return set(u.fake(append(flags, "-instructions", u.home+"/settings.txt")...), "command", u.home+"/server")
	}
	for _, c := range []struct {
		name   string
		flags  []string
		change func(*user)
		used   bool
	}{
		{name: "nothing has changed", used: true},
		{name: "within its ttlMs", flags: []string{"-ttl", "3600000"}, used: true},
		{name: "a folder in args has changed", used: true, change: func(u *user) { u.folder("new") }},
		{name: "another entry has come", used: true, change: func(u *user) {
			u.configure(object{"a": entry(u), "b": u.fake()}, nil)
		}},
		{name: "its args have changed", change: func(u *user) {
			u.configure(object{"a": entry(u, "-page", "9")}, nil)
		}},
		{name: "its env has changed", change: func(u *user) {
			u.configure(object{"a": set(entry(u), "env", object{"MODE": "edited"})}, nil)
		}},
		{name: "its program has changed", change: func(u *user) { program(u, "the second edition") }},
		{name: "a file in args has changed", change: func(u *user) {
			testkit.Write(u.t, u.home+"/settings.txt", "the second edition")
		}},
		{name: "past its ttlMs", flags: []string{"-ttl", "1"}, change: func(*user) { time.Sleep(time.Second) }},
		{name: "it has expired", change: func(u *user) {
			u.editListing(func(file object) {
				file["data"].(object)["expires"] = time.Now().Add(-time.Minute).Format(time.RFC3339)
			})
		}},
		{name: "its format is a later one", change: func(u *user) {
			u.editListing(func(file object) { file["version"] = 999 })
		}},
		{name: "its file is cut short", change: func(u *user) {
			testkit.Write(u.t, u.listingFile(), `{"version":1,"da`)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			program(u, "first")
			testkit.Write(t, u.home+"/settings.txt", "first")
			u.configure(object{"a": entry(u, c.flags...)}, nil)
			u.saveListings()
			u.offer("fresh", true)
			if c.change != nil {
				c.change(u)
			}
			if c.used {
				testkit.Contains(t, u.ok("tools"), "a__echo", "!a__fresh")
			} else {
				testkit.Contains(t, u.ok("tools"), "a__fresh")
			}
		})
	}
}

func TestASavedListingLastsAWeekAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"API_TOKEN": "a-secret-value"})}, nil)
	u.saveListings()
	file := testkit.Decode[struct {
		Version int
		Data    struct{ Expires time.Time }
	}](t, testkit.Read(u.listingFile()))
	testkit.Equal(t, file.Version, 1)
	testkit.Equal(t, time.Until(file.Data.Expires).Round(24*time.Hour), 7*24*time.Hour)
	u.stateLacks("a-secret-value")
}
