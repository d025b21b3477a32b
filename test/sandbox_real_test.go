//go:build linux

package test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// realServer configures a program of the tests' npm packages as the server s.
func (c confiner) realServer(program string, policy any, args ...string) {
	c.servers(object{"s": set(confined(openPackages()+"/.bin/"+program, args...), "sandbox", policy)})
}

func TestSandboxLetsTheRealFilesystemServerMoveAFile(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel).withNode()
	from, to := c.file("a/note", "a note"), c.home+"/b/note"
	c.sh("mkdir b")
	c.realServer("mcp-server-filesystem", files(object{"allowWrite": paths("~/a", "~/b")}), c.home+"/a", c.home+"/b")
	c.ok("call", "s__move_file", "source="+from, "destination="+to)
	testkit.Equal(t, testkit.Read(to), "a note")
}

func TestSandboxRunsPlaywright(t *testing.T) {
	testkit.Exhaustive(t)
	t.Parallel()
	for _, m := range []machine{thisKernel, landlock4} {
		t.Run(m.name, func(t *testing.T) {
			need(t, "chromium")
			c := newConfiner(t, m).withNode()
			shop := startShop(t)
			settings := c.file("playwright.json", encode(object{"browser": object{"launchOptions": object{"args": quietChromium}}}))
			policy := set(hosts(strings.TrimPrefix(shop, "http://")), "filesystem", object{"allowRead": paths(settings)})
			args := paths("--headless", "--config", settings, "--executable-path", testkit.Must(exec.LookPath("chromium")))
			c.realServer("playwright-mcp", policy, append(args, "--no-sandbox")...)
			visit := c.start("call", "s__browser_navigate", "url="+shop)
			if !c.hasSockets() {
				visit.exits(1, "no unix socket", "!allowRead")
				return
			}
			visit.exits(0)
			testkit.Contains(t, c.ok("call", "s__browser_snapshot"), "An empty cart")
			testkit.Contains(t, c.ok("call", "s__browser_take_screenshot", "{}"), "[image/png, ")

			c.realServer("playwright-mcp", policy, args...)
			c.start("call", "s__browser_navigate", "url="+shop).exits(1, "give the server --no-sandbox")
		})
	}
}
