package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// An installer is a user whose real npx or uvx gets the package keeper from a registry on loopback.
type installer struct {
	*user
	launcher string
	registry *packageRegistry
}

func withEachLauncher(t *testing.T, test func(*testing.T, installer)) {
	t.Parallel()
	for _, launcher := range []string{"npx", "uvx"} {
		t.Run(launcher, func(t *testing.T) {
			t.Parallel()
			test(t, newInstaller(t, launcher))
		})
	}
}

func newInstaller(t *testing.T, launcher string) installer {
	need(t, launcher)
	registry := newPackageRegistry(t, "1.0.0")
	u := newUser(t).with("UV_DEFAULT_INDEX=" + registry.URL + "/simple")
	registry.serveNPM(u)
	return installer{user: u, launcher: launcher, registry: registry}
}

func (in installer) entry(spec string) object {
	return object{"command": in.launcher, "args": []string{spec}}
}

func (in installer) use(spec string) { in.configure(object{"k": in.entry(spec)}, nil) }

// note returns the server's version and its notes.
func (in installer) note(text string, flags ...string) string {
	in.t.Helper()
	words := strings.Fields(in.ok(append([]string{"call", "k__note", "text=" + text}, flags...)...) + " -")
	if len(words) < 3 {
		in.t.FailNow()
	}
	return words[0] + " " + words[2]
}

// passDay makes the last check of each package an old one.
func (in installer) passDay() {
	for _, path := range testkit.Must(filepath.Glob(in.state().Path("installs", "*.json"))) {
		testkit.Write(in.t, path, regexp.MustCompile(`"checked":"\d+`).ReplaceAllString(testkit.Read(path), `"checked":"2020`))
	}
}

func (in installer) installed(name string) []string {
	npm := testkit.Must(filepath.Glob(in.home + "/.npm/_npx/*/node_modules/keeper/" + name))
	return append(npm, testkit.Must(filepath.Glob(in.home+"/.cache/uv/archive-v0/*/lib/*/site-packages/keeper/"+name))...)
}

func TestAnExactVersionIsInstalledOnceAndStartedDirectly(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.use("keeper@1.0.0")
		first, second := in.start("tools", "--no-daemon"), in.start("tools", "--no-daemon")
		first.exits(0, "k__note")
		second.exits(0, "k__note")
		requests, _ := in.registry.counts()
		in.passDay()
		testkit.Equal(t, in.ok("call", "k__note", "text=a"), fmt.Sprintf("1.0.0 %d a", in.status().PID))
		testkit.Equal(t, len(in.installed("notes.txt")), 1)
		later, _ := in.registry.counts()
		testkit.Equal(t, later, requests)
	})
}

func TestAFloatingVersionMovesOnceADayWithItsData(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.use("keeper@latest")
		testkit.Equal(t, in.note("a", "--no-daemon"), "1.0.0 a")
		in.registry.publish("1.1.0")
		testkit.Equal(t, in.note("b"), "1.0.0 ab")
		in.passDay()
		testkit.Equal(t, in.note("c", "--no-daemon"), "1.0.0 abc") // the daemon's copy runs
		in.ok("stop", "--all")
		testkit.Equal(t, in.note("d", "--no-daemon"), "1.1.0 abcd")
		in.passDay()
		in.registry.Close()
		testkit.Equal(t, in.note("e"), "1.1.0 abcde")
		if in.launcher == "uvx" { // npx answers from its cache
			testkit.Contains(t, in.ok("logs"), "goes on with version 1.1.0")
		}
	})
}

func TestDataFromPlainNpxOutlastsTheFirstStart(t *testing.T) {
	t.Parallel()
	in := newInstaller(t, "npx")
	call := `{"id":1,"method":"tools/call","params":{"arguments":{"text":"old"}}}` + "\n"
	in.piping(call).spawn("npx", "-y", "keeper@latest").exits(0, "old")
	in.registry.publish("2.0.0")
	in.use("keeper@latest")
	testkit.Equal(t, in.note(""), "2.0.0 old")
}

func TestDataFollowsAnEntrysVersion(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.registry.publish("1.1.0")
		in.registry.publish("1.2.0")
		for _, step := range []string{"1.0.0 a", "1.1.0 ab", "1.2.0 abc", "1.0.0 abcd"} {
			in.use("keeper@" + step[:5])
			testkit.Equal(t, in.note(step[len(step)-1:]), step)
		}
		in.registry.publish("1.3.0")
		other := in
		other.user = in.project("other", object{"k": in.entry("keeper@1.3.0")}, nil)
		testkit.Equal(t, other.note("x"), "1.3.0 x")
		in.use("keeper@1.3.0")
		in.start("call", "k__note").exits(1, "notes.txt", "may be another project's")
		in.use("keeper@1.0.0")
		testkit.Equal(t, in.note(""), "1.0.0 abcd")
		testkit.Equal(t, other.note(""), "1.3.0 x")
	})
}

func TestADamagedInstallationIsMended(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.use("keeper@1.0.0")
		in.note("a", "--no-daemon")
		for _, path := range in.installed("version.*") {
			testkit.Equal(t, os.Remove(path), nil)
		}
		testkit.Equal(t, in.note("b", "--no-daemon"), "1.0.0 ab")
		in.spawn("rm", "-rf", in.home+"/.npm", in.home+"/.cache").exits(0)
		testkit.Equal(t, in.note("c"), "1.0.0 c")
	})
}

func TestAMissingProgramIsInstalledAgain(t *testing.T) {
	t.Parallel()
	in := newInstaller(t, "npx")
	in.use("keeper@1.0.0")
	in.note("a", "--no-daemon")
	testkit.Equal(t, os.Remove(in.installed("main.js")[0]), nil)
	testkit.Equal(t, in.note("b", "--no-daemon"), "1.0.0 ab")

	testkit.Equal(t, os.Remove(in.installed("main.js")[0]), nil)
	testkit.Equal(t, os.RemoveAll(in.state().Path("installs")), nil)
	testkit.Equal(t, in.note("c", "--no-daemon"), "1.0.0 abc")
}

func TestAnInterruptedUpdateLosesNothing(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.use("keeper@latest")
		in.note("a", "--no-daemon")
		in.registry.publish("1.1.0")
		in.passDay()
		stall := make(chan struct{})
		in.registry.change(func() { in.registry.stall = stall })
		_, before := in.registry.counts()
		waiting := in.start("call", "k__note")
		testkit.Eventually(t, "the download", func() bool { _, now := in.registry.counts(); return now > before })
		daemon := in.status().PID
		if daemon <= 1 {
			t.Fatal("status names no daemon")
		}
		for _, pid := range descendants(daemon) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		in.registry.change(func() { in.registry.stall = nil })
		close(stall)
		_ = waiting.Wait()
		testkit.Equal(t, in.note("b"), "1.1.0 ab")
	})
}

func TestAnotherNodeGetsCompiledModulesAnew(t *testing.T) {
	t.Parallel()
	in := newInstaller(t, "npx")
	in.registry.extra = map[string]string{"build/Release/a.node": "built"}
	in.use("keeper@1.0.0")
	in.note("a", "--no-daemon")
	module := testkit.Write(t, in.installed("build/Release/a.node")[0], "for the first")
	in.note("b", "--no-daemon")
	testkit.Equal(t, testkit.Read(module), "for the first")

	other := in.script("other/node", `[ "$1" = -p ] && echo 1 || exec `+testkit.Must(exec.LookPath("node"))+` "$@"`)
	in.user = in.with("PATH=" + filepath.Dir(other) + ":" + binDir + ":" + os.Getenv("PATH"))
	testkit.Equal(t, in.note("c"), "1.0.0 abc")
	testkit.Equal(t, testkit.Read(module), "built")
}

func TestAddPinsAndUpdateMovesOn(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		in.start("add", "k", in.launcher, "keeper").exits(0, "held to version 1.0.0", "It starts")
		in.note("a")
		in.start("update").exits(0, "has the newest version")
		in.registry.publish("1.1.0")
		in.start("update", "k").exits(1, "1.0.0 → 1.1.0", `~ note: description is now "As of 1.1.0"`, "--yes")
		testkit.Contains(t, testkit.Read(in.config), `"keeper@1.0.0"`)
		testkit.Equal(t, in.note("b"), "1.0.0 ab")
		in.ok("update", "--yes")
		testkit.Contains(t, testkit.Read(in.config), `"keeper@1.1.0"`)
		in.start("update", "typo").exits(2, `"typo"`)
		in.ok("stop", "--all")
		in.registry.Close()
		testkit.Equal(t, in.note("c"), "1.1.0 abc")
		in.start("update").exits(1, "k is not updated")
	})
}

func TestAFailedInstallSaysWhy(t *testing.T) {
	withEachLauncher(t, func(_ *testing.T, in installer) {
		in.use("keepre")
		in.start("call", "k__note").exits(1, in.launcher+" could not get keepre", "found")
	})
}

func TestALongInstallIsShown(t *testing.T) {
	t.Parallel()
	in := newInstaller(t, "npx")
	in.registry.stall = make(chan struct{})
	in.configure(object{"k": in.entry("keeper")}, nil)
	p := in.terminal("call", "k__note")
	p.expect("installing keeper for k", "")
	testkit.Contains(t, in.ok("status"), "k: installing keeper")
	close(in.registry.stall)
	p.expect("1.0.0", "")
	p.ends(0)
}

func TestAConfinedServerIsInstalledWithoutAWayToTheRegistry(t *testing.T) {
	withEachLauncher(t, func(t *testing.T, in installer) {
		if err := sandbox.Probe().NoNamespaces; err != nil {
			t.Skip(err)
		}
		in.registry.publish("1.1.0")
		for _, step := range []string{"1.0.0 a", "1.1.0 ab"} {
			entry := set(in.entry("keeper@"+step[:5]), "env", object{"API_KEY": "the-servers-own"})
			in.configure(object{"k": set(entry, "sandbox", true)}, nil)
			testkit.Equal(t, in.note(step[len(step)-1:]), step)
		}
		if in.launcher == "npx" {
			seen := testkit.Must(filepath.Glob(in.home + "/.local/state/mcpbridge/homes/v1/*/*/seen-by-install"))
			testkit.Contains(t, testkit.Read(seen[0]), "PATH=", "!the-servers-own")
		}
		testkit.Equal(t, len(in.installed("version.*")), 0) // the user's own cache is not used
		in.ok("stop", "--all")
		in.registry.Close()
		testkit.Equal(t, in.note("c"), "1.1.0 abc")
	})
}

func TestPublishedPythonServersStartThroughUvx(t *testing.T) {
	t.Parallel()
	need(t, "uvx")
	u := newUser(t)
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "UV_DEFAULT_INDEX"} {
		if value := os.Getenv(name); value != "" {
			u = u.with(name + "=" + value)
		}
	}
	u.spawn("git", "init", "--quiet", "--initial-branch=trunk").exits(0)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a plain page") }))
	defer site.Close()
	for name, args := range map[string][]string{
		"git":   {"--with", "gitpython==3.1.46", "--with", "mcp<2", "mcp-server-git"}, // the latest needs a very new Git
		"time":  {"mcp-server-time"},
		"fetch": {"mcp-server-fetch", "--allow-private-ips"},
	} {
		u.start(append([]string{"add", name, "uvx"}, args...)...).exits(0, "held to version", "It starts")
	}
	u.ok("stop", "--all")
	u.script("bin/uvx", "exit 1")
	u = u.with("PATH=" + u.home + "/bin:" + binDir + ":" + os.Getenv("PATH"))
	u.start("call", "git__git_status", "repo_path="+u.dir).exits(0, "trunk")
	u.start("call", "time__get_current_time", "timezone=Asia/Tokyo").exits(0, "+09:00")
	u.start("call", "fetch__fetch", "url="+site.URL).exits(0, "a plain page")
}

func TestDataFollowsARenamedEntryAndIsNotLeftForAnOutdatedCopy(t *testing.T) {
	t.Parallel()
	in := newInstaller(t, "npx")
	in.registry.publish("1.1.0")
	in.configure(object{"earlier": in.entry("keeper@1.0.0")}, nil)
	in.ok("call", "earlier__note", "text=a")
	first := in.installed("notes.txt")[0]
	in.use("keeper@1.1.0")
	testkit.Equal(t, in.note("b"), "1.1.0 ab")

	second := slices.DeleteFunc(in.installed("notes.txt"), func(path string) bool { return path == first })[0]
	testkit.Equal(t, os.Rename(second, second+".v2"), nil)
	in.use("keeper@1.0.0")
	in.start("call", "k__note").exits(1, "would read the outdated "+first, "notes.txt.v2")
}
