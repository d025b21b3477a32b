//go:build linux

package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const systemPython = "/usr/bin/python3"

func (c confiner) hasSockets() bool {
	return c.namespaces && !c.oldKernel && sandbox.Probe().Landlock >= 9
}

// python is a command for the fake server's shell, which prints the last line of an error.
func python(code string) string {
	const catching = "import os, sys\nsys.excepthook = lambda _, error, __: print(repr(error), error)\n"
	return systemPython + " -c '" + catching + code + "'"
}

// works wants code to run on a machine that has what it needs, and otherwise to fail with the cause.
func (c confiner) works(has bool, code, cause string) {
	c.t.Helper()
	if has {
		c.can("sh", python(code))
	} else {
		c.cannot("sh", python(code), cause)
	}
}

func TestSandboxRunsPythonsLibrary(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		need(t, systemPython)
		c.confine(true)
		const socket = `import socket
path = os.environ["%s"] + "/s"
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind(path); server.listen(); client.connect(path)`
		c.works(c.hasSockets(), fmt.Sprintf(socket, "TMPDIR"), "no unix socket")
		c.works(c.hasSockets(), fmt.Sprintf(socket, "HOME"), "no unix socket")
		c.works(c.hasSockets(), `import multiprocessing; multiprocessing.Manager().dict()`, "")
		for _, code := range []string{
			`import multiprocessing; assert multiprocessing.Pool(2).map(abs, [-1]) == [1]`,
			`import pty, tty; a, b = pty.openpty(); tty.setraw(b); os.write(a, b"x"); assert os.read(b, 1) == b"x"`,
			`open("/proc/self/statm").read(); open("/proc/%d/stat" % os.getppid()).read(); os.listdir("/proc/self/fd")`,
		} {
			c.works(!c.sharedPIDs, code, "without pid namespaces")
		}
		c.cannot("read", "/proc/cmdline")
		c.cannot("read", "/proc/keys")
	})
}

func TestSandboxReachesNoSocketOrMemoryOfOthers(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		need(t, systemPython)
		c.sh("mkdir out")
		c.confine(files(object{"allowWrite": paths("~/out")}))
		for _, folder := range paths(c.can("sh", "echo $TMPDIR"), c.can("sh", "echo $HOME"), c.home+"/out") {
			socket := answering(t, "unix", folder+"/s")
			testkit.Equal(t, os.Chmod(socket, 0o777), nil)
			c.cannot("unix", socket, "permission denied", "unix socket", "!allowRead")
		}
		c.cannot("sh", python(`import socket; socket.socket(socket.AF_UNIX).bind("`+c.home+`/out/own")`))

		shared := testkit.Must(os.CreateTemp("/dev/shm", "mcpb"))
		defer os.Remove(shared.Name())
		testkit.Equal(t, shared.Chmod(0o666), nil)
		testkit.Equal(t, shared.Close(), nil)
		c.cannot("read", shared.Name())
		c.confine(files(object{"allowRead": paths(shared.Name())}))
		c.can("read", shared.Name())
	})
}

func TestSandboxShortensALongTemp(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.user = c.with("XDG_CACHE_HOME=" + c.home + "/" + strings.Repeat("long", 20))
	c.confine(true)
	if temp := c.can("sh", "touch $TMPDIR/x && echo $TMPDIR"); len(temp) > 60 {
		t.Errorf("its TMPDIR is %s, too long for a socket", temp)
	}
}

func TestSandboxRenamesBetweenWritableFolders(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		need(t, systemPython)
		for _, name := range paths("a/file", "a/folder/file", "a/deep/fixed", "a/hooks/x", "b/x", "notes/x") {
			c.file(name, name)
		}
		c.file("a/private/x", "SECRET")
		c.sh("ln -s ../.ssh a/link")
		rules := object{"allowWrite": paths("~/a", "~/b"), "allowRead": paths("~/notes")}
		if c.namespaces {
			rules["denyWrite"], rules["denyRead"] = paths("~/a/deep/fixed", "~/a/hooks"), paths("~/a/private")
		}
		c.confine(files(rules))
		rename := func(from, to string) string {
			return fmt.Sprintf(`os.chdir("%s/a"); os.rename("%s", "%s")`, c.home, from, to)
		}
		moves := !c.sharedPIDs || !c.namespaces
		c.works(moves, rename("file", c.home+"/b/file"), "one folder above both")
		c.works(moves, rename("folder/", "../b/folder"), "one folder above both")
		if moves {
			testkit.Equal(t, testkit.Read(c.home+"/b/file")+testkit.Read(c.home+"/b/folder/file"), "a/filea/folder/file")
			c.can("sh", "cd "+c.home+" && mv b/file a/back && mv a/back a/again")
			c.cannot("sh", python(rename("missing", "../b/new")), "No such file")
		}
		shut := paths("../notes/x", "../.ssh/id", "link/id", "../a")
		if c.namespaces {
			shut = append(shut, "deep", "deep/fixed", "hooks", "hooks/x", "private", "private/x")
		}
		for _, path := range shut {
			c.cannot("sh", python(rename(path, "../b/taken")))
			c.cannot("sh", python(rename("../b/x", path)))
		}
		testkit.Equal(t, testkit.Read(c.home+"/b/x"), "b/x")
	})
}

func TestSandboxGivesGitItsAuthorAndNoOtherSetting(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		need(t, "/usr/bin/git")
		c.sh(`git init -q repo; git config --global user.email ann@example.com; git config --global github.token SECRET`)
		c.confine(files(object{"allowWrite": paths("~/repo")}))
		commit := "cd " + c.home + "/repo; git commit -q --allow-empty -m x; git log -1 --format='%an <%ae>'; git config -l"
		for _, name := range paths("Ann", `Ann "A" #1 Ö`) {
			c.sh(`git config --global user.name "$1"`, name)
			c.ok("restart", "s")
			c.can("sh", commit, name+" <ann@example.com>", "!SECRET")
		}
		c.sh("git -C repo config user.email work@example.com")
		c.can("sh", commit, "<work@example.com>")
		c.confine(true)
		c.cannot("sh", "git config user.email")
	})
}

func TestSandboxedServerIsMeasuredStoppedAndSwept(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.sh("mkdir wrapper.sh.out")
	// It outlives its input, and saves on SIGTERM.
	const script = `trap 'sleep 0.2; echo saved > "$0.out/saved"; exit' TERM; "$@"; while :; do sleep 1; done`
	entry := reacher(files(object{"allowWrite": paths("~/wrapper.sh.out"), "allowRead": paths(openFake())}))
	wrapper := c.file("wrapper.sh", script)
	entry["args"] = append(paths(wrapper, openFake()), entry["args"].([]string)...)
	c.servers(object{"s": set(entry, "command", "sh")})

	all := descendants(c.serverPID())
	if memory := c.statusOfAll().Processes[0].Memory; memory < 1<<20 {
		t.Errorf("its memory is %d bytes, want over a megabyte", memory)
	}
	c.ok("stop", "--all")
	gone(t, all...)
	testkit.Equal(t, testkit.Read(wrapper+".out/saved"), "saved\n")

	c.can("detach", "")
	all = descendants(c.serverPID())
	daemon := c.status().PID
	testkit.Equal(t, syscall.Kill(daemon, syscall.SIGKILL), nil)
	gone(t, daemon)
	c.can("sh", "true")
	gone(t, all...)
}
