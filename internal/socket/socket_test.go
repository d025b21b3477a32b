package socket_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// shortDir is shorter than t.TempDir, as a socket's path must be.
func shortDir(t *testing.T) string {
	dir := testkit.Must(os.MkdirTemp("/tmp", "socket"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func listen(t *testing.T, path string) *socket.Listener {
	l := testkit.Must(socket.Listen(path))
	t.Cleanup(l.Unlock)
	t.Cleanup(l.Close)
	return l
}

func TestTheLockOutlastsTheListener(t *testing.T) {
	path := shortDir(t) + "/s"
	first := listen(t, path)
	first.Close()
	_, err := socket.Listen(path)
	testkit.Equal(t, err, socket.ErrTaken)

	first.Unlock()
	testkit.Expect(t, !socket.Held(path), "no one to hold %s", path)
	second := listen(t, path)
	testkit.Expect(t, second.Intact(), "the second socket to be intact")
}

func TestListenReplacesOnlyADeadSocket(t *testing.T) {
	dir := shortDir(t)
	_, err := socket.Listen(testkit.Write(t, dir+"/notes", "mine"))
	testkit.Fails(t, err, "not a socket")
	testkit.Equal(t, testkit.Read(dir+"/notes"), "mine")

	path := dir + "/s"
	other := testkit.Must(net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"}))
	other.SetUnlinkOnClose(false)
	_, err = socket.Listen(path)
	testkit.Equal(t, err, socket.ErrTaken)

	testkit.Equal(t, other.Close(), nil)
	listen(t, path)
	testkit.Equal(t, testkit.Must(os.Stat(path)).Mode().Perm(), 0o600)
}

func TestAFolderThatOthersCanEnterIsPassedOver(t *testing.T) {
	runtime, temp := shortDir(t), shortDir(t)
	t.Setenv("XDG_RUNTIME_DIR", runtime)
	t.Setenv("TMPDIR", temp)
	door := func() string { return testkit.Must(socket.DefaultFolder("/state")).Control() }
	testkit.Contains(t, door(), runtime)
	testkit.Equal(t, os.Chmod(filepath.Dir(door()), 0o755), nil)
	testkit.Contains(t, door(), temp)
}

func TestWhoSharesAScopesSocket(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", shortDir(t))
	scope := func(state store.Dir, dir string, followsDir bool) string {
		folder := testkit.Must(socket.DefaultFolder(state))
		return folder.Scope(config.Source{File: "/config.json", Dir: dir}, followsDir)
	}
	testkit.Equal(t, scope("/state", "/a", false), scope("/state", "/b", false))
	if scope("/state", "/a", true) == scope("/state", "/b", true) {
		t.Error("two directories share a scope that follows the directory")
	}
	if scope("/state", "/a", false) == scope("/other", "/a", false) {
		t.Error("two state directories share a socket")
	}
}

func TestAPrivatePathMustFit(t *testing.T) {
	t.Setenv(socket.Variable, "/"+strings.Repeat("x", 200))
	_, err := socket.Private()
	testkit.Fails(t, err, "too long", socket.Variable)
}
