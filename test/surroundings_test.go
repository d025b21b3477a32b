package test

import (
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// shell starts a command line.
func (u *user) shell(line string) *process { return u.spawn("bash", "-ec", line) }

func TestStateIsPrivateAndUsableUnderAnyUmask(t *testing.T) {
	t.Parallel()
	for _, mask := range []string{"000", "777"} {
		u := fakeUser(t, nil)
		u.shell("umask "+mask+"; mcpbridge call a__echo; mcpbridge ask hello").exits(0, "Done.")
		for _, top := range []string{u.home + "/.local/state/mcpbridge", filepath.Dir(u.status().Socket)} {
			_ = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
				if err == nil && info.Mode().Perm()&0o677 != 0o600 {
					t.Errorf("under umask %s, %s has the mode %v", mask, path, info.Mode())
				}
				return nil
			})
		}
	}
}

func TestACommandSaysThatTheDaemonHasTighterLimits(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	const tight = "ulimit -t 9 -n 512 -f 1000000; "
	u.shell(tight+"mcpbridge call a__echo").exits(0, "!stop --all")
	u.shell(tight+"ulimit -t 5; mcpbridge call a__echo").exits(0, "!stop --all")
	u.start("call", "a__echo").exits(0, "CPU time, file size, open files", "mcpbridge stop --all")
	u.piping("return 6 * 7").start("script", "-").exits(0, "42")

	u.ok("stop", "--all")
	u.shell("ulimit -Sn 1024; ulimit -Hn 4096; ulimit -Su 1024 -Ss 4096; mcpbridge status").exits(0) // as cron may have
	u.start("call", "a__echo").exits(0, "!stop --all")

	u.ok("stop", "--all")
	u.shell("nice -n 19 mcpbridge call a__echo").exits(0, "!stop --all")
	u.start("call", "a__echo").exits(0, "priority", "mcpbridge stop --all")
}

func TestACommandSaysThatTheDaemonIsInAnotherNetwork(t *testing.T) {
	t.Parallel()
	need(t, "unshare")
	testkit.Needs(t, sandbox.Probe().NoNamespaces)
	u := fakeUser(t, nil)
	u.spawn("unshare", "--map-current-user", "--net", "mcpbridge", "call", "a__echo").exits(0, "!namespace")
	u.start("call", "a__echo").exits(0, "another network namespace", "mcpbridge stop --all")
}

func TestTheDaemonIsNoDescendantOfItsStarter(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	u := fakeUser(t, nil)
	starter := u.lineClient(false, "{}").Process.Pid
	for pid := u.status().PID; pid > 1; {
		distinct(t, "the starter and an ancestor of the daemon", starter, pid)
		_, parent, _ := strings.Cut(testkit.Read(fmt.Sprintf("/proc/%d/status", pid)), "PPid:")
		testkit.Must(fmt.Sscan(parent, &pid))
	}
}

func TestEachRunTrustsItsCallersCertificates(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	api := httptest.NewUnstartedServer(u.api.Config.Handler)
	api.Config.ErrorLog = log.New(io.Discard, "", 0)
	api.EnableHTTP2 = true
	api.StartTLS()
	defer api.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})
	file := testkit.Write(t, u.home+"/certs/ca.pem", string(authority))
	u = u.with("ANTHROPIC_BASE_URL=" + api.URL)
	u.with("SSL_CERT_FILE="+file).start("ask", "hello").exits(0, "Done.")
	u.with("SSL_CERT_DIR="+u.home+"/certs").start("ask", "hello").exits(0, "Done.")

	later := u.with("SSL_CERT_FILE=" + u.home + "/later.pem")
	refused := later.start("ask", "hello")
	refused.says("certificate")
	testkit.Equal(t, refused.Process.Signal(syscall.SIGTERM), nil) // it would go on trying
	_ = refused.Wait()
	testkit.Write(t, u.home+"/later.pem", string(authority))
	later.start("ask", "hello").exits(0, "Done.")
}

func TestAnOpenClientStartsTheDaemonAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	install := func(version string) {
		u.in(u.home).shell(fmt.Sprintf("rm -rf cellar; mkdir -p cellar/%s; cp %s/mcpbridge cellar/%[1]s; "+
			"ln -sf cellar/%[1]s/mcpbridge link", version, binDir)).exits(0)
	}
	install("1")
	u.ok("status") // so the client has not needed its own path before
	c := u.lineClientOf(u.home+"/link", false, "{}")
	install("2")
	u.ok("stop", "--all")
	testkit.Contains(t, c.call("a__read", `{"tag":"again"}`), "did again")
}
