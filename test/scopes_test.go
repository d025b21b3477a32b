package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestTwoProjectsSeeNothingOfEachOther(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	needsToken := set(u.fake(), "env", object{"API_TOKEN": "${TOKEN}"})
	u.configure(object{"shared": u.fake(), "account": needsToken}, nil)
	open := func(name, denied string) *user {
		shell := u.with("TOKEN=token-of-"+name, "XDG_MARK=shell-of-"+name)
		rules := object{"permissions": object{"deny": []string{denied}}}
		project := shell.project(name, object{name: needsToken}, rules)
		project.ok("tools")
		return project
	}
	alpha := open("alpha", "shared__write")
	omega := open("omega", "shared__read")
	same(t, "the daemon", alpha.status().PID, omega.status().PID)
	same(t, "the shared server", alpha.pidOf("shared"), omega.pidOf("shared"))
	if socket := alpha.status().Socket; socket == omega.status().Socket {
		t.Errorf("both projects have the socket %s", socket)
	}

	for _, c := range []struct {
		*user
		name, other, denied, allowed string
	}{
		{alpha, "alpha", "omega", "shared__write", "shared__read"},
		{omega, "omega", "alpha", "shared__read", "shared__write"},
	} {
		t.Run(c.name+" has its own rules", func(t *testing.T) {
			u := c.on(t)
			testkit.Contains(t, u.ok("tools"), c.allowed, "!"+c.denied)
			u.ok("call", c.allowed)
			_ = u.start("call", c.denied, "tag=denied").Wait()
			testkit.Contains(t, u.dial().call("tools/call", callParams(c.denied, object{"tag": "denied"})), `"error"`)
			testkit.Contains(t, u.order(), "!denied")
		})
		t.Run(c.name+" has its own servers", func(t *testing.T) {
			u := c.on(t)
			for _, command := range [][]string{{"tools"}, {"status", "--json"}, {"doctor"}, {"search", "echo"}} {
				testkit.Contains(t, u.ok(command...), "!"+c.other)
			}
			u.start("call", c.other+"__env").exits(2, "!API_TOKEN")
			u.start("restart", c.other).exits(2, "no server is named")
			reach := fmt.Sprintf(`{"name":"%s__env","servers":[%[1]q]}`, c.other)
			testkit.Contains(t, u.dial().call("tools/call", reach), `"error"`, "!API_TOKEN")
			u.ok("ask", "go", "--no-defer")
			testkit.Contains(t, u.lastRequest().Body, c.name+"__echo", "!"+c.other)
		})
		t.Run(c.name+" has its own variables", func(t *testing.T) {
			u := c.on(t)
			testkit.Contains(t, u.ok("call", c.name+"__env"), "token-of-"+c.name, "shell-of-"+c.name, "!"+c.other)
			testkit.Contains(t, u.ok("call", "account__env"), "token-of-"+c.name, "!"+c.other)
			bare := u.dial().call("tools/call", callParams("account__env", object{}))
			testkit.Contains(t, bare, "token-of-"+c.name, "!"+c.other)
		})
	}
	t.Run("a third borrows no variable", func(t *testing.T) {
		third := u.on(t).project("third", object{}, nil)
		third.start("call", "account__env").exits(1, "variable TOKEN is not set", "!token-of-")
	})
}

func TestACallerWithOtherVariablesGetsACopy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"ACCOUNT": "${ACCOUNT}"}), "b": u.fake()}, nil)
	work := u.with("ACCOUNT=work")
	home := u.with("ACCOUNT=home")
	first := work.pidOf("a")

	testkit.Contains(t, home.ok("call", "a__env"), "ACCOUNT=home")
	same(t, "the copy for the first value", first, work.pidOf("a"))
	u.start("call", "a__env").exits(1, "ACCOUNT is not set")
	same(t, "the server that has no variables", work.pidOf("b"), home.pidOf("b"))
	given := u.dial().call("tools/call", `{"name":"a__env","env":{"ACCOUNT":"home"}}`)
	testkit.Contains(t, given, "ACCOUNT=home")
	u.started(3)

	before := home.pidOf("a")
	home.ok("restart", "a")
	distinct(t, "the copy that was restarted", before, home.pidOf("a"))
	same(t, "the copy for other values", first, work.pidOf("a"))
}

func TestAServerInheritsFromTheCommandThatStartsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
	shell := func(name string) *user {
		return u.with("PATH=" + u.home + "/bin-" + name + ":" + binDir)
	}
	testkit.Contains(t, shell("first").ok("call", "a__env"), "/bin-first:")
	testkit.Contains(t, shell("second").ok("call", "a__env"), "/bin-first:")
	testkit.Contains(t, shell("second").ok("call", "b__env"), "/bin-second:")
	shell("third").ok("restart", "a")
	testkit.Contains(t, shell("first").ok("call", "a__env"), "/bin-third:")
}

func TestAnAPIKeyBelongsToItsCaller(t *testing.T) {
	t.Parallel()
	t.Run("another scope does not borrow it", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		keyless := u.without("ANTHROPIC_API_KEY")
		u.ok("ask", "go")
		keyless.start("ask", "go").exits(1, "set ANTHROPIC_API_KEY")

		other := keyless.project("other", object{}, nil)
		other.start("ask", "go").exits(1, "set ANTHROPIC_API_KEY")
		testkit.Contains(t, other.dial().call("run", `{"prompt":"go"}`), `"error"`)
		same(t, "the daemon", u.status().PID, other.status().PID)
		testkit.Equal(t, len(u.api.Requests()), 1)
	})
	t.Run("a scope that came later has its own", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		u.with("ANTHROPIC_API_KEY=revoked").ok("status")
		other := u.project("other", object{}, nil)
		testkit.Contains(t, other.dial().call("run", `{"prompt":"go"}`), "Done.")
	})
	t.Run("a socket has the key of the command that gave it out", func(t *testing.T) {
		t.Parallel()
		u := fakeUser(t, nil)
		revoked := u.with("ANTHROPIC_API_KEY=revoked").dial()
		testkit.Contains(t, u.dial().call("run", `{"prompt":"go"}`), "Done.")
		testkit.Contains(t, revoked.call("run", `{"prompt":"go"}`), "refused the key")
	})
}

// twoScopes opens two directories, which share the server shared and each have a copy of files.
func twoScopes(t *testing.T) (one, two *user) {
	u := newUser(t)
	u.configure(object{"shared": u.fake(), "files": u.following()}, nil)
	one = u.folder("one")
	two = u.folder("two")
	for _, caller := range []*user{one, two} {
		caller.ok("call", "shared__echo")
		caller.ok("call", "files__echo")
	}
	return one, two
}

func TestStoppingClosesOneScope(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*user){
		"stop":     func(u *user) { u.ok("stop") },
		"shutdown": func(u *user) { u.dial().call("shutdown", "{}") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			one, two := twoScopes(t)
			daemon := one.status().PID
			shared := one.pidOf("shared")
			closed := one.pidOf("files")
			kept := two.pidOf("files")

			stop(one)
			gone(t, closed)
			same(t, "the daemon", daemon, two.status().PID)
			same(t, "the shared server", shared, two.pidOf("shared"))
			same(t, "the other scope's server", kept, two.pidOf("files"))

			stop(two)
			gone(t, daemon, shared, kept)
		})
	}
}

func TestStopAll(t *testing.T) {
	t.Parallel()
	one, _ := twoScopes(t)
	daemon := one.status().PID
	one.folder("unopened").ok("stop")
	running(t, "the daemon, after stop in a directory with no scope,", daemon)

	one.folder("unopened").ok("stop", "--all")
	if left := slices.DeleteFunc(one.pids(), func(pid int) bool { return !alive(pid) }); len(left) > 0 {
		t.Errorf("stop --all returned before the servers %v had ended", left)
	}
	gone(t, daemon)
	one.start("stop", "--all").exits(0, "No daemon is running")
}

func TestStatusAll(t *testing.T) {
	t.Parallel()
	one, two := twoScopes(t)
	all := one.statusOfAll()
	same(t, "the daemon", one.status().PID, all.PID)
	const megabyte = 1 << 20
	if all.Memory < megabyte {
		t.Errorf("the daemon's memory is %d bytes", all.Memory)
	}

	describe := func(lines []string) string { return strings.Join(slices.Sorted(slices.Values(lines)), "\n") }
	var scopes, processes []string
	for _, scope := range all.Scopes {
		scopes = append(scopes, scope.Dir)
		testkit.Contains(t, scope.Socket, ".sock")
	}
	testkit.Equal(t, describe(scopes), describe([]string{one.dir, two.dir}))
	for _, process := range all.Processes {
		processes = append(processes, fmt.Sprintln(process.Name, process.PID, process.Dir))
		if process.Memory < megabyte {
			t.Errorf("the memory of %s is %d bytes", process.Name, process.Memory)
		}
	}
	testkit.Equal(t, describe(processes), describe([]string{
		fmt.Sprintln("shared", one.pidOf("shared"), one.home),
		fmt.Sprintln("files", one.pidOf("files"), one.dir),
		fmt.Sprintln("files", two.pidOf("files"), two.dir),
	}))
	testkit.Contains(t, one.ok("status", "--all"), "/one", "/two", "shared", "files")
}
