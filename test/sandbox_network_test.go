//go:build linux

package test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSandboxReachesOnlyItsAllowedPort(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		allowed, other := answering(t, "tcp", "127.0.0.1:0"), answering(t, "tcp", "127.0.0.1:0")
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "the page "+r.RequestURI)
		}))
		defer web.Close()
		datagrams := testkit.Must(new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0"))
		defer datagrams.Close()
		c.sh("mkdir out")
		named := answering(t, "unix", c.home+"/out/socket")
		testkit.Equal(t, os.Chmod(named, 0o777), nil)
		abstract := answering(t, "unix", "@"+c.home)

		// Without a sandbox, every try succeeds.
		shut := [][2]string{{"tcp", other}, {"udp", datagrams.LocalAddr().String()}, {"unix", named}, {"unix", abstract}}
		c.confine(false)
		for _, way := range shut {
			c.can(way[0], way[1])
		}

		policy := hosts(allowed, web.Listener.Addr().String(), datagrams.LocalAddr().String())
		c.confine(set(policy, "filesystem", object{"allowWrite": paths("~/out")}))
		if c.namespaces {
			c.can("tcp", allowed, "heard ping")
			c.can("tunnel", allowed, "heard ping")
			c.can("get", web.URL+"/a?b;c", "the page /a?b;c")
			c.cannot("tunnel", other, "403")
		} else {
			c.refuses("allowedDomains cannot be enforced without user namespaces")
			c.confine(files(object{"allowWrite": paths("~/out")}))
		}
		for _, way := range shut {
			c.cannot(way[0], way[1])
		}
	})
}

func TestSandboxReachesNoOutsideProcess(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		outside := c.with("TOKEN=SECRET").spawn("/bin/sleep", "120")
		defer func() {
			_ = outside.Process.Kill()
			_ = outside.Wait()
		}()
		pid := strconv.Itoa(outside.Process.Pid)
		c.confine(false)
		c.can("read", "/proc/"+pid+"/environ", "SECRET")
		for _, policy := range []any{true, files(object{"allowRead": paths("/")})} {
			c.confine(policy)
			c.cannot("read", "/proc/"+pid+"/environ")
			c.cannot("list", "/proc/"+pid+"/cwd")
			switch {
			case !c.sharedPIDs:
				c.cannot("signal", pid, "no such process")
				c.cannot("read", "/proc/"+pid+"/cmdline")
				c.cannot("read", "/proc/1/environ")
				c.cannot("list", "/proc/1/root")
			case sandbox.Probe().Landlock < 6:
				c.can("signal", pid)
			default:
				c.cannot("signal", pid, "not permitted")
			}
		}
	})
}

func TestSandboxKeepsANameFromLoopback(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	address := answering(t, "tcp", "127.0.0.1:0")
	name := strings.Replace(address, "127.0.0.1", "localhost", 1)
	c.confine(hosts("*"))
	c.cannot("tunnel", name, "is a private address")
	c.cannot("tunnel", address, "is a private address")
	c.confine(hosts("*", address))
	c.can("tunnel", name, "heard ping")
	c.confine(object{"network": object{"allowedDomains": paths(name), "deniedDomains": paths("127.0.0.1")}})
	c.cannot("tunnel", address, "deniedDomains")
	c.cannot("tunnel", name)
	c.cannot("tcp", address)
}

func TestSandboxNamesARefusedHost(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	address := answering(t, "tcp", "127.0.0.1:0")
	line := fmt.Sprintf(`"sandbox": {"network": {"allowedDomains": [%q]}}`, address)
	c.confine(true)
	for range 3 {
		c.cannot("tunnel", address, "refused "+address, line)
	}
	testkit.Contains(t, c.ok("status"), "refused "+address, line)
	testkit.Equal(t, strings.Count(c.ok("logs"), "refused "+address), 1)
	// The server takes the proxy's page for a result, and nothing is added to a result.
	c.can("get", "http://"+address, line, "![mcpbridge: server")
}

func TestSandboxFailsClosedOnAnOldKernel(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, machine{env: paths(sandbox.ABIVariable + "=2")})
	c.confine(true)
	c.refuses("its file rules need version 3 of Landlock", "this kernel has 2")
	testkit.Contains(t, c.doctor(), "no server can be confined")
}

func (c confiner) doctor() string {
	p := c.start("doctor")
	_ = p.Wait() // its other findings decide the exit code
	return p.stdout.String()
}

func TestSandboxIsDescribedByDoctor(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		c.confine(true)
		report := c.doctor()
		testkit.Contains(t, report, "this kernel can enforce: files")
		testkit.Equal(t, strings.Contains(report, "allowed hosts"), c.namespaces)
		testkit.Equal(t, strings.Contains(report, "can still signal"), c.sharedPIDs && sandbox.Probe().Landlock < 6)
		testkit.Equal(t, strings.Contains(report, "no unix socket"), !c.hasSockets())
	})
}
