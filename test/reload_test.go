package test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// gaps are the states that git checkout and editors leave a file in for a moment.
var gaps = map[string]func(path string) error{
	"missing": os.Remove,
	"empty":   func(path string) error { return os.Truncate(path, 0) },
}

// duringGap starts traffic while the file at path is in a gap, and then puts its content back.
func duringGap(t *testing.T, path string, gap func(string) error, traffic func()) {
	content := testkit.Read(path)
	testkit.Equal(t, gap(path), nil)
	traffic()
	time.Sleep(200 * time.Millisecond) // for the traffic to meet the gap, which is believed after a second
	testkit.Write(t, path, content)
}

// shadowingProject has a server db, which takes the place of the user's db, and denies db__write.
func shadowingProject(t *testing.T) *user {
	u := newUser(t)
	u.configure(object{"db": set(u.fake(), "env", object{"OWNER": "user"})}, nil)
	servers := object{"db": set(u.fake(), "env", object{"OWNER": "project"})}
	return u.project("project", servers, object{"permissions": object{"deny": []string{"db__write"}}})
}

func TestAProjectFileThatIsBeingReplaced(t *testing.T) {
	t.Parallel()
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := shadowingProject(t)
			below := u.folder("project/src")
			pid := u.pidOf("db")
			reader := u.dial()
			writer := u.dial()
			var reads, writes []*process
			duringGap(t, u.dir+"/.mcp.json", gap, func() {
				reader.send(1, "tools/call", callParams("db__env", object{}))
				writer.send(1, "tools/call", callParams("db__write", object{"tag": "socket"}))
				for _, caller := range []*user{u, below} {
					reads = append(reads, caller.start("call", "db__env"))
					writes = append(writes, caller.start("call", "db__write", "tag=command"))
				}
			})
			testkit.Contains(t, reader.next(), "OWNER=project")
			testkit.Contains(t, writer.next(), `"error"`)
			for _, p := range reads {
				p.ends(0, "OWNER=project")
			}
			for _, p := range writes {
				_ = p.Wait()
			}
			if ran := u.order(); ran != "" {
				t.Errorf("a denied tool ran: %s", ran)
			}
			same(t, "the project's server, before and after", pid, u.pidOf("db"))
		})
	}
}

func TestAUserConfigThatIsBeingReplaced(t *testing.T) {
	t.Parallel()
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := fakeUser(t, nil)
			pid := u.pidOf("a")
			l := u.dial()
			var command *process
			duringGap(t, u.config, gap, func() {
				l.send(1, "tools/call", callParams("a__write", object{"tag": "socket"}))
				command = u.start("call", "a__write", "tag=command")
			})
			testkit.Contains(t, l.next(), "did socket")
			command.ends(0, "did command")
			same(t, "the server, before and after", pid, u.pidOf("a"))
		})
	}
}

func TestAProjectFileThatStaysAwayHoldsUntilThatIsAccepted(t *testing.T) {
	t.Parallel()
	u := shadowingProject(t)
	testkit.Contains(t, u.ok("call", "db__env"), "OWNER=project")
	testkit.Equal(t, os.Remove(u.dir+"/.mcp.json"), nil)
	u.start("call", "db__env").ends(2, "is gone", "mcpbridge trust", "!OWNER=")
	u.start("trust", "--yes").exits(0, "no longer: deny db__write", "no longer: server db")
	u.start("call", "db__env").ends(0, "OWNER=user")
}

func TestADirectoryThatWasMovedAndMadeAgain(t *testing.T) {
	t.Parallel()
	replace := func(u *user) {
		testkit.Equal(u.t, os.Rename(u.dir, u.dir+".bak"), nil)
		testkit.Equal(u.t, os.Mkdir(u.dir, 0o700), nil)
	}
	t.Run("workspace", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		testkit.Write(t, u.dir+"/old.txt", "")
		testkit.Contains(t, u.ok("call", "workspace__list"), "old.txt")
		replace(u)
		testkit.Write(t, u.dir+"/new.txt", "")
		testkit.Contains(t, u.ok("call", "workspace__list"), "new.txt", "!old.txt")
	})
	t.Run("an entry that follows the directory", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		u.configure(object{"files": u.following(), "shared": u.fake()}, nil)
		shared := u.pidOf("shared")
		old := u.pidOf("files")
		replace(u)
		testkit.Contains(t, u.ok("call", "files__env"), "cwd="+u.dir+"\n")
		gone(t, old)
		same(t, "the shared server, before and after", shared, u.pidOf("shared"))
	})
	t.Run("a project's entry, from a client that stayed connected", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		u = u.project("project", object{"a": u.fake()}, nil)
		content := testkit.Read(u.dir + "/.mcp.json")
		l := u.dial()
		u.ok("call", "a__echo")
		replace(u)
		testkit.Write(t, u.dir+"/.mcp.json", content)
		testkit.Contains(t, l.call("tools/call", callParams("a__env", object{})), "cwd="+u.dir+`\n"`)
	})
}

func TestAConfigEditDuringAResourceRead(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	configure := func(edition string) {
		entry := u.fake("-resources", "-hold", "resource")
		u.configure(object{"a": set(entry, "env", object{"EDITION": edition})}, nil)
	}
	configure("first")
	old := u.pidOf("a")
	hold := testkit.Write(t, u.home+"/hold", "")
	read := u.start("call", "bridge__read_resource", "uri=note://1")
	testkit.Await(t, u.journal, "start note://1")

	configure("second")
	u.start("call", "a__env").ends(0, "EDITION=second")
	testkit.Equal(t, os.Remove(hold), nil)
	read.ends(0, "the note's text")
	gone(t, old)

	var outcomes []string
	for _, call := range testkit.Decode[[]struct{ Tool, Outcome string }](t, u.ok("calls", "--json")) {
		if call.Tool != "a__env" {
			outcomes = append(outcomes, call.Outcome)
		}
	}
	if got := strings.Join(outcomes, ", "); got != "ok" {
		t.Errorf("the call log has the read as %q, want it once, as ok", got)
	}
}
