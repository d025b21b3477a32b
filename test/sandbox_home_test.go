//go:build linux

package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	saveData = "echo kept > $HOME/data; echo $HOME"
	readData = "cat $HOME/data"
)

func TestSandboxHomeOutlastsEditsAndTheCache(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.sh(`for folder in s-1.0 s-1.1 other; do mkdir $folder; ln -s "$1" $folder/server; done`, openFake())
	entry := set(reacher(true), "command", c.home+"/s-1.0/server")
	c.servers(object{"s": entry})
	home := c.can("sh", saveData, "!empty home")
	c.ok("stop", "--all")
	c.sh("rm -r .cache")

	entry["command"] = c.home + "/s-1.1/server"
	entry["args"] = append(entry["args"].([]string), "-scratch", c.dir)
	entry["env"] = object{"LOG_LEVEL": "debugging", "SEARCHED": "${PATH}"}
	entry["sandbox"] = files(object{"allowRead": paths(c.dir)})
	c.servers(object{"s": entry})
	c.can("sh", readData, "kept", "!empty home")

	c.servers(object{"s": set(entry, "command", c.home+"/other/server")})
	c.cannot("sh", readData, "empty home", home)
}

func TestSandboxHomeIsOneAccounts(t *testing.T) {
	t.Parallel()
	for name, env := range map[string]object{"a key": {"API_KEY": "${WHO}"}, "any variable": {"TEAM": "${WHO}"}} {
		t.Run(name, func(t *testing.T) {
			c := newConfiner(t, thisKernel)
			c.servers(object{"s": set(reacher(true), "env", env)})
			ann, bob := confiner{c.with("WHO=ann"), c.machine}, confiner{c.with("WHO=bob"), c.machine}
			home := ann.can("sh", saveData)
			bob.cannot("sh", readData, "empty home", home)
			bob.cannot("read", home+"/data", "!empty home")
			ann.can("sh", readData, "kept")
			testkit.Contains(t, bob.ok("logs"), "empty home", home)
		})
	}
}

func TestSandboxHomeIsNamedAfterAKeyIsRotated(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	withPassword := func(password string) {
		c.servers(object{"s": set(reacher(true), "env", object{"DB": "postgresql://me:" + password + "@db/x"})})
	}
	withPassword("the-first")
	home := c.can("sh", saveData)
	withPassword("the-second")
	c.cannot("sh", readData, "empty home", home)
	withPassword("the-first")
	c.can("sh", readData, "kept", "!empty home")
}

func TestSandboxHomeIsOneProjects(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	project := func(name string) confiner {
		c.file(name+"/.mcp.json", encode(object{"mcpServers": object{"s": set(reacher(true), "cwd", c.dir)}}))
		inside := confiner{c.in(c.home + "/" + name), c.machine}
		inside.ok("trust", "--yes")
		return inside
	}
	project("a").can("sh", saveData)
	project("b").cannot("sh", readData, "!empty home")
}

func TestSandboxHomeIsMovedFromTheCache(t *testing.T) {
	t.Parallel()
	for name, parent := range map[string]string{"one file system": "/tmp", "two": "/dev/shm"} {
		t.Run(name, func(t *testing.T) {
			c := newConfiner(t, thisKernel)
			cache := testkit.Must(os.MkdirTemp(parent, "mcpb"))
			t.Cleanup(func() { _ = os.RemoveAll(cache) })
			testkit.Equal(t, os.Chmod(cache, 0o777), nil)
			c.user = c.with("XDG_CACHE_HOME=" + cache)
			entry := reacher(true)
			key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", "s", entry["command"], entry["args"], c.home))
			old := fmt.Sprintf("%s/mcpbridge/sandboxes/%x/home", cache, key[:16])
			c.sh(`mkdir -p "$1"; cd "$1"; echo kept > data; chmod 600 data; ln -s data link; mkfifo pipe`, old)
			c.servers(object{"s": entry})

			c.can("sh", "cd; cat link; stat -c %a data; test -p pipe", "kept", "600", "!empty home")
			if home := c.can("sh", "echo $HOME"); !strings.HasPrefix(home, c.home+"/.local/state/") {
				t.Errorf("its home is %s, want one in the state directory", home)
			}
			if _, err := os.Stat(old); err == nil {
				t.Errorf("%s is left", old)
			}
		})
	}
}
