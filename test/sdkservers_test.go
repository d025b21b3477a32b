package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// This file runs the servers that servers/README.md describes.

var serversDir = filepath.Join(testkit.Root(), "test", "servers")

// goServer builds the Go SDK's server, and returns its command.
func goServer(t *testing.T) []string {
	testkit.Slow(t)
	dir := filepath.Join(serversDir, "go")
	program := filepath.Join(t.TempDir(), "go-server")
	if out, err := tool(dir, "go", "build", "-o", program); err != nil {
		t.Fatal(out)
	}
	return []string{program}
}

// pythonSDK is the version of the mcp package that .ci/run installs.
const pythonSDK = "1.28.1"

var hasPythonSDK = sync.OnceValue(func() bool {
	// With -s, a package in the home does not count: the servers run with another home.
	out, err := tool(serversDir, "python3", "-s", "-c", `import importlib.metadata as m; print(m.version("mcp"))`)
	return err == nil && strings.HasPrefix(out, pythonSDK+"\n")
})

// pythonServer returns the command of the Python SDK's server.
func pythonServer(t *testing.T) []string {
	testkit.Slow(t)
	if !hasPythonSDK() {
		missing(t, "python3 with mcp "+pythonSDK+" is not installed; see test/servers/README.md")
	}
	return []string{"python3", filepath.Join(serversDir, "python", "server.py")}
}

var (
	python2Dir = filepath.Join(serversDir, "python2")
	python2    = filepath.Join(python2Dir, ".venv", "bin", "python")
)

var installPython2 = sync.OnceValue(func() string {
	for _, args := range [][]string{
		{"venv", "--allow-existing", "--no-project", "--no-python-downloads", "--python", ">=3.11"},
		{"pip", "sync", "--compile-bytecode", "--python", python2, "requirements.txt"},
	} {
		if out, err := tool(python2Dir, "uv", args...); err != nil {
			return "uv failed: " + out
		}
	}
	return ""
})

// python2Server returns a function like goServer for a file in servers/python2.
func python2Server(file string) func(*testing.T) []string {
	return func(t *testing.T) []string {
		need(t, "uv")
		if why := installPython2(); why != "" {
			missing(t, why)
		}
		return []string{python2, "-B", filepath.Join(python2Dir, file)}
	}
}

// typescriptServer returns a function like goServer for a file in npm/servers.
func typescriptServer(file string) func(*testing.T) []string {
	return func(t *testing.T) []string {
		npm(t, "tsc")
		return []string{"node", filepath.Join(npmDir, "servers", file)}
	}
}

func TestSDKServersAreWellTyped(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	t.Run("TypeScript", func(t *testing.T) {
		if out, err := tool(npmDir, npm(t, "tsc"), "--project", "servers"); err != nil {
			t.Error(out)
		}
	})
	t.Run("Python2 and FastMCP", func(t *testing.T) {
		python2Server("")(t)
		need(t, "mypy")
		if out, err := tool(t.TempDir(), "mypy", "--strict", "--python-executable", python2, python2Dir); err != nil {
			t.Error(out)
		}
	})
	t.Run("Python", func(t *testing.T) {
		source := pythonServer(t)[1]
		need(t, "mypy")
		if out, err := tool(t.TempDir(), "mypy", "--strict", "--python-executable", "python3", source); err != nil {
			t.Error(out)
		}
	})
}

// An sdkServer is the one server in a user's config, where it is named s.
type sdkServer struct {
	owner   *user // starts the HTTP server, which so outlives a subtest
	command []string
	address string   // empty for stdio, whose process the daemon starts
	process *process // the HTTP server, while it runs
}

// addSDKServer starts a server if it speaks HTTP, and writes its entry as a user would: with no "type".
func (u *user) addSDKServer(command []string, mode string) *sdkServer {
	s := &sdkServer{owner: u.with("JOURNAL=" + u.journal), command: slices.Concat(command, []string{mode})}
	if mode == "stdio" {
		entry := object{"command": s.command[0], "args": s.command[1:], "env": object{"JOURNAL": u.journal}}
		u.configure(object{"s": entry}, nil)
		return s
	}
	port := strconv.Itoa(lastingPort(u.t))
	s.command = append(s.command, port)
	s.address = "127.0.0.1:" + port
	path := "/mcp"
	if mode == "sse" {
		path = "/sse"
	}
	u.configure(object{"s": object{"url": "http://" + s.address + path}}, nil)
	u.t.Cleanup(s.stop)
	s.start(u)
	return s
}

// start starts an HTTP server, and waits until it listens. The daemon starts a stdio server itself.
func (s *sdkServer) start(u *user) {
	u.t.Helper()
	if s.address == "" {
		return
	}
	s.process = s.owner.spawn(s.command[0], s.command[1:]...)
	testkit.Eventually(u.t, "a server on "+s.address, func() bool {
		if !alive(s.process.Process.Pid) {
			_ = s.process.Wait()
			u.t.Fatalf("the server ended before it listened: %s", s.process.stderr.String())
		}
		conn, err := new(net.Dialer).DialContext(u.t.Context(), "tcp", s.address)
		if err != nil {
			return false
		}
		return conn.Close() == nil
	})
}

// stop kills an HTTP server, and waits for its end.
func (s *sdkServer) stop() {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	s.process = nil
}

// kill ends the server with no warning. For stdio, it waits until the daemon knows.
func (s *sdkServer) kill(u *user) {
	u.t.Helper()
	if s.address != "" {
		s.stop()
		return
	}
	pid := u.statusOf("s").PID
	if pid == 0 {
		u.t.Fatal("the server is not running")
	}
	testkit.Equal(u.t, syscall.Kill(pid, syscall.SIGKILL), nil)
	testkit.Eventually(u.t, "the server's death in status", func() bool { return u.statusOf("s").PID != pid })
}

var portsTried atomic.Int64

// lastingPort returns a free port below those that the system hands out, so that no other test is
// given it while its server restarts. Test processes that run together begin at different ports.
func lastingPort(t *testing.T) int {
	const first, count = 20_000, 10_000
	for range 100 {
		port := first + (os.Getpid()*100+int(portsTried.Add(1)))%count
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}
