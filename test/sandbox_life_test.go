//go:build linux

package test

import (
	"os"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSandboxPolicySeparatesCopies(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.file("notes/a", "a note")
	c.servers(object{})
	project := func(name string, policy any) confiner {
		c.file(name+"/.mcp.json", encode(object{"mcpServers": object{"s": set(reacher(policy), "cwd", c.dir)}}))
		inside := confiner{c.in(c.home + "/" + name), c.machine}
		inside.ok("trust", "--yes")
		return inside
	}
	reading := files(object{"allowRead": paths("~/notes")})
	wide, alike, narrow, open := project("a", reading), project("b", reading), project("c", true), project("d", false)
	distinct(t, "two projects, each with a home", wide.serverPID(), alike.serverPID())
	distinct(t, "two policies", wide.serverPID(), narrow.serverPID())
	distinct(t, "a policy and none", open.serverPID(), narrow.serverPID())
	wide.can("read", "~/notes/a", "a note")
	narrow.cannot("read", "~/notes/a")
}

func TestSandboxLeavesNothingBehind(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		removed := func(path string) {
			t.Helper()
			testkit.Eventually(t, "the removal of "+path, func() bool {
				_, err := os.Lstat(path)
				return err != nil
			})
		}
		const useTemp = "touch $TMPDIR/x; echo $TMPDIR"
		c.confine(true)

		temp, server := c.can("sh", useTemp), c.serverPID()
		testkit.Equal(t, syscall.Kill(server, syscall.SIGKILL), nil)
		removed(temp)

		c.ok("restart", "s")
		temp, server = c.can("sh", useTemp), c.serverPID()
		daemon := c.status().PID
		testkit.Equal(t, syscall.Kill(daemon, syscall.SIGKILL), nil)
		gone(t, server, daemon)
		next := c.can("sh", useTemp)
		removed(temp)

		left := []int{c.serverPID()}
		if c.namespaces { // by which a process that has left the group is found
			c.can("detach", "")
			left = descendants(left[0])
			if len(left) < 2 {
				t.Errorf("its processes are %v, want the detached one too", left)
			}
		}
		c.ok("stop", "--all")
		gone(t, left...)
		removed(next)
	})
}
