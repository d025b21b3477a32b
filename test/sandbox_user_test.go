//go:build linux

package test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A machine is a way to run the sandbox: on this kernel as it is, or made to look older.
type machine struct {
	name                  string
	env                   []string
	namespaces, oldKernel bool
	root, sharedPIDs      bool
}

var (
	olderLandlock = []string{sandbox.ABIVariable + "=4"}

	thisKernel   = machine{name: "this kernel", namespaces: true}
	landlock4    = machine{name: "Landlock 4", env: olderLandlock, namespaces: true, oldKernel: true}
	noNamespaces = machine{name: "no namespaces", env: []string{sandbox.NamespacesVariable + "=off"}, sharedPIDs: true}
	noPIDs       = machine{
		name: "no pid namespace", env: []string{sandbox.NamespacesVariable + "=no-pid"}, namespaces: true, sharedPIDs: true,
	}
	asRoot = machine{name: "as root", namespaces: true, root: true}
)

// A confiner is an ordinary user who confines servers, and has a secret in ~/.ssh/id.
type confiner struct {
	*user
	machine
}

func onEveryMachine(t *testing.T, test func(*testing.T, confiner)) {
	t.Parallel()
	for _, m := range []machine{thisKernel, landlock4, noNamespaces, noPIDs, asRoot} {
		t.Run(m.name, func(t *testing.T) {
			if m.name != thisKernel.name {
				testkit.Exhaustive(t)
			}
			test(t, newConfiner(t, m))
		})
	}
}

func newConfiner(t *testing.T, m machine) confiner {
	const nobody = 65534
	support := sandbox.Probe()
	switch {
	case support.Unusable != nil:
		missing(t, support.Unusable.Error())
	case m.namespaces && support.NoNamespaces != nil:
		missing(t, "user namespaces: "+support.NoNamespaces.Error())
	case !m.sharedPIDs && m.namespaces && support.NoProcesses != nil:
		missing(t, "pid namespaces: "+support.NoProcesses.Error())
	case m.root && os.Geteuid() != 0:
		t.Skip("the tests do not run as root")
	}
	u := newUser(t)
	u.env = append(u.env, "PATH="+binDir+":/usr/bin:/bin")
	u.env = append(u.env, m.env...)
	if os.Geteuid() == 0 && !m.root {
		u.account = &syscall.Credential{Uid: nobody, Gid: nobody}
		testkit.Equal(t, os.Chmod(binDir, 0o755), nil)
		testkit.Equal(t, os.Chown(u.home, nobody, nobody), nil)
		testkit.Equal(t, os.Chown(u.dir, nobody, nobody), nil)
	}
	c := confiner{user: u, machine: m}
	c.file(".ssh/id", "SECRET")
	return c
}

// sh runs a command in the home folder, as the user and unconfined.
func (c confiner) sh(command string, args ...string) {
	c.t.Helper()
	c.in(c.home).spawn("/bin/sh", append([]string{"-ec", command, "sh"}, args...)...).exits(0)
}

// file writes one of the user's, and returns its path.
func (c confiner) file(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.home, name)
	c.sh(`mkdir -p "${1%/*}"; printf %s "$2" > "$1.new"; mv "$1.new" "$1"`, path, content)
	return path
}

func (c confiner) servers(entries object) {
	c.t.Helper()
	c.file(".config/mcpbridge/config.json", encode(object{"mcpServers": entries}))
}

// serverPID is the bridge's number for the server s, whose own means nothing outside its namespace.
func (c confiner) serverPID() int {
	c.t.Helper()
	const server = "s"
	c.ok("call", server+"__env")
	pid := c.statusOf(server).PID
	if pid == 0 {
		c.t.Fatalf("server %s has no process", server)
	}
	return pid
}

// confine configures one fake server, named s.
func (c confiner) confine(policy any) { c.servers(object{"s": reacher(policy)}) }

func files(rules object) object { return object{"filesystem": rules} }

func hosts(allowed ...string) object { return object{"network": object{"allowedDomains": allowed}} }

func paths(all ...string) []string { return all }

// openCopy copies files to where an ordinary user can read them, which root's own folders are not.
func openCopy(name string, sources ...string) string {
	folder := filepath.Join(binDir, name)
	const script = `mkdir -p "$0" && cp -a "$@" "$0" && chmod -R a+rX "$0"`
	if out, err := tool("/", "sh", append([]string{"-c", script, folder}, sources...)...); err != nil {
		panic(out)
	}
	return folder
}

var openFake = sync.OnceValue(func() string {
	self, _ := fakemcp.Command()
	return filepath.Join(openCopy("fake", self), filepath.Base(self))
})

// openNode returns the prefix of a Node that an ordinary user can run.
var openNode = sync.OnceValue(func() string {
	node := testkit.Must(filepath.EvalSymlinks(testkit.Must(exec.LookPath("node"))))
	prefix := filepath.Dir(filepath.Dir(node))
	if strings.HasPrefix(prefix, "/usr") {
		return prefix
	}
	return openCopy("node", prefix+"/bin", prefix+"/lib")
})

var openPackages = sync.OnceValue(func() string { return openCopy("npm", npmDir+"/node_modules") + "/node_modules" })

// nodeEnv keeps a copy of Node from the OpenSSL settings at its first place, which the user may not enter.
var nodeEnv = object{"OPENSSL_CONF": os.DevNull}

func (c confiner) withNode() confiner {
	npm(c.t, "")
	c.user = c.with("PATH=" + openNode() + "/bin:/usr/bin:/bin")
	return c
}

// reacher is the entry of a fake server that tries what it is told to.
func reacher(policy any) object {
	_, args := fakemcp.Command("-reach")
	return object{"command": openFake(), "args": args, "sandbox": policy}
}

func (c confiner) reach(how, what string) *process {
	if inHome, found := strings.CutPrefix(what, "~"); found {
		what = c.home + inHome
	}
	return c.start("call", "s__reach", encode(object{"how": how, "tag": what}))
}

// can returns what the server got.
func (c confiner) can(how, what string, parts ...string) string {
	c.t.Helper()
	p := c.reach(how, what)
	p.exits(0, parts...)
	return strings.TrimSpace(p.stdout.String())
}

// cannot wants the server to run, and its try to fail.
func (c confiner) cannot(how, what string, parts ...string) {
	c.t.Helper()
	c.reach(how, what).exits(1, append(parts, "!SECRET", "!was not started", "!it exited")...)
}

// refuses wants the server not to start.
func (c confiner) refuses(parts ...string) {
	c.t.Helper()
	p := c.reach("read", "~/.ssh/id")
	_ = p.Wait()
	testkit.Contains(c.t, p.stderr.String(), append(parts, "because of its sandbox")...)
	testkit.Differs(c.t, p.ProcessState.ExitCode(), 0)
}

// answering listens until the test ends. It answers only once the other side has closed its half.
func answering(t *testing.T, network, address string) string {
	listener := testkit.Must(new(net.ListenConfig).Listen(t.Context(), network, address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			heard, _ := io.ReadAll(conn)
			_, _ = conn.Write(append([]byte("heard "), heard...))
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
