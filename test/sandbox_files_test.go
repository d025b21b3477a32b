//go:build linux

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSandboxHoldsTheRealFilesystemServer(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		c = c.withNode()
		c.file("notes/a", "a note")
		c.file("out/old", "old")
		c.sh("ln -s ../.ssh/id out/link; ln -s ../.ssh out/folder")
		c.servers(object{"f": object{
			"command": openPackages() + "/.bin/mcp-server-filesystem",
			"args":    paths("/"),
			"env":     nodeEnv,
			"sandbox": files(object{"allowRead": paths("~/notes"), "allowWrite": paths("~/out")}),
		}})
		read := func(path string) *process { return c.start("call", "f__read_text_file", "path="+path) }
		write := func(name string) *process {
			return c.start("call", "f__write_file", "path="+c.home+"/"+name, "content=new")
		}

		read(c.home+"/notes/a").exits(0, "a note")
		write("out/old").exits(0)
		testkit.Equal(t, testkit.Read(c.home+"/out/old"), "new")
		if c.namespaces {
			write("out/new").exits(0)
			testkit.Equal(t, testkit.Read(c.home+"/out/new"), "new")
		} else { // this server lists every folder above a new file, and those are the real ones here
			write("out/new").exits(1, "EACCES", "it runs in a sandbox")
		}

		secret, daemon := c.home+"/.ssh/id", c.status().PID
		for _, path := range paths(secret, c.config, c.home+"/out/link", c.home+"/out/folder/id", "/proc/self/root"+secret,
			fmt.Sprintf("/proc/%d/root%s", daemon, secret), fmt.Sprintf("/proc/%d/environ", daemon)) {
			read(path).exits(1, "!SECRET", "!mcpServers", "!HOME=")
		}
		c.start("call", "f__list_directory", "path="+c.home+"/.ssh").exits(1, "![FILE]")
		for _, name := range paths("notes/a", "notes/new", ".ssh/id", ".profile", "out/link", "out/folder/new") {
			before := testkit.Read(c.home + "/" + name)
			_ = write(name).Wait() // which may replace the link, and not what that leads to
			if name != "out/link" {
				testkit.Equal(t, testkit.Read(c.home+"/"+name), before)
			}
		}
		testkit.Equal(t, testkit.Read(secret), "SECRET")
		testkit.Contains(t, c.ok("logs"), "!Warning")
	})
}

func TestSandboxDeniesInsideAReadableFolder(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		c.file("notes/a", "a note")
		c.file("notes/.env", "SECRET")
		c.file("notes/private/SECRET", "SECRET")
		c.file("notes/private/shared/b", "shared")
		c.confine(files(object{
			"allowRead": paths("~/notes", "~/notes/private/shared"),
			"denyRead":  paths("~/notes/.env", "~/notes/private", "~/notes/later"),
		}))
		c.can("read", "~/notes/a", "a note")
		c.can("read", "~/notes/private/shared/b", "shared")
		c.cannot("write", "~/notes/a")
		c.cannot("read", "~/notes/.env")
		c.cannot("list", "~/notes/private")
		c.reach("read", "~/notes/private/SECRET").exits(1)

		c.file("notes/later", "SECRET")
		c.cannot("read", "~/notes/later")
		c.file("notes/.env", "SECRET too")
		c.cannot("read", "~/notes/.env")
	})
}

func TestSandboxHidesADeniedFolderThatIsMadeLater(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		c.file("notes/a", "a note")
		c.confine(files(object{"allowRead": paths("~/notes"), "denyRead": paths("~/notes/later")}))
		c.can("list", "~/notes", "- a")
		first := c.serverPID()
		c.file("notes/later/SECRET", "")
		gone(t, first)
		c.ok("restart", "s")
		c.cannot("list", "~/notes/later")
	})
}

func TestDoctorNamesAMisspeltDenial(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.file("notes/private/key", "SECRET")
	c.file("notes/secrets", "SECRET")
	c.confine(files(object{
		"allowRead": paths("~/notes"),
		"denyRead":  paths("~/notes/priivate/key", "~/notes/later", "~/notes/secret", "~/notes/secrets"),
	}))
	c.start("doctor").exits(0, "priivate/key does not exist", "can read "+c.home+"/notes/private/key", "!later", "!notes/secret")
}

func TestSandboxDeniesInsideAWritableFolder(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		kept := paths(c.file("out/deep/.env", "SECRET"), c.file("out/private/x", "SECRET"),
			c.file("out/deep/fixed", "kept"), c.file("out/hooks/x", "kept"))
		c.confine(files(object{
			"allowWrite": paths("~/out"),
			"denyRead":   paths("~/out/deep/.env", "~/out/private"),
			"denyWrite":  paths("~/out/deep/fixed", "~/out/hooks"),
		}))
		if !c.namespaces {
			c.refuses("denyRead "+kept[0], "without user namespaces")
			return
		}
		c.can("write", "~/out/deep/new")
		c.can("read", "~/out/hooks/x", "kept")
		c.cannot("read", kept[0])
		c.cannot("read", kept[1])
		for _, path := range append(kept, "~/out/hooks/new", "~/out/private/new") {
			c.cannot("write", path)
		}
		for _, command := range paths("mv deep other", "mv hooks other", "mv deep/new deep/fixed", "rm deep/fixed",
			"ln deep/.env other", "ln deep/fixed deep/other", "ln private/x other", "chmod 777 hooks/x",
			"ln -s deep/.env link && cat link", "umount private", "unshare -U true") {
			c.cannot("sh", "cd "+c.home+"/out || exit 0; "+command)
		}
		testkit.Equal(t, testkit.Read(kept[2])+testkit.Read(kept[3]), "keptkept")

		for _, replace := range paths("echo SECRET > new; mv new out/deep/.env",
			"mv out/deep out/was; cp -r out/was out/deep") {
			first := c.serverPID()
			c.sh(replace)
			gone(t, first)
			c.ok("restart", "s")
			c.cannot("read", kept[0])
		}
		testkit.Contains(t, c.ok("logs"), "was replaced")
	})
}

func TestSandboxRefusesWhatItCannotEnforce(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		c.file("out/linked", "SECRET")
		c.sh("ln out/linked out/twin; ln -s ../.ssh out/link")
		out := paths("~/out")
		for _, row := range []struct {
			rules object
			want  string
		}{
			{object{"allowWrite": out, "denyWrite": paths("~/out/missing")}, "denyWrite ~/out/missing cannot be enforced"},
			{object{"allowWrite": out, "denyRead": paths("~/out/missing")}, "denyRead ~/out/missing cannot be enforced"},
			{object{"allowRead": out, "denyRead": paths("~/out/linked")}, "has hard links"},
			{object{"allowWrite": out, "denyWrite": paths("~/out/linked")}, "has hard links"},
			{object{"allowWrite": out, "denyRead": paths("~/out/link/id")}, "could replace the link ~/out/link"},
			{object{"allowWrite": out, "allowRead": paths("~/out/link")}, "a link that the server could change"},
			{object{"allowRead": paths("~/.config/mcpbridge")}, "would open the bridge's own"},
			{object{"allowWrite": paths("~/.local/state/mcpbridge/logs")}, "would open the bridge's own"},
		} {
			c.confine(files(row.rules))
			c.refuses(strings.ReplaceAll(row.want, "~", c.home))
		}
	})
}

func TestSandboxNeverOpensTheBridgesOwnFiles(t *testing.T) {
	onEveryMachine(t, func(_ *testing.T, c confiner) {
		project := c.file("work/.mcp.json", encode(object{"mcpServers": object{}}))
		c.file("notes/a", "a note")
		c.confine(true)
		c.ok("trust", "--yes")
		stored := c.file(".local/state/mcpbridge/stored", "SECRET")
		othersHome := c.file(".local/state/mcpbridge/homes/v1/other/other/x", "SECRET")
		others := c.file(".cache/mcpbridge/sandboxes/other/home/x", "SECRET")
		for _, rule := range []object{{"allowRead": paths("/")}, {"allowRead": paths("~")}, {"allowWrite": paths("~")}} {
			c.confine(files(rule))
			if rule["allowWrite"] != nil && !c.namespaces {
				c.refuses("the bridge's own", "without user namespaces")
				continue
			}
			c.can("read", "~/notes/a", "a note")
			c.can("write", "$HOME/own")
			status := c.status()
			byProc := fmt.Sprintf("/proc/%d/root%s", status.PID, stored)
			for _, path := range paths(c.config, project, stored, others, othersHome, byProc) {
				c.cannot("read", path)
				c.cannot("write", path)
			}
			c.cannot("list", "~/.local/state/mcpbridge")
			c.cannot("unix", status.Socket)
			c.cannot("sh", "rm "+status.Socket)
			c.cannot("sh", "mv "+c.home+"/.config "+c.home+"/moved")
		}
	})
}

// A project's entry may set variables, and that must not widen what it reads.
func TestSandboxTakesNoPathFromAnEntrysVariables(t *testing.T) {
	t.Parallel()
	c := newConfiner(t, thisKernel)
	c.user = c.with("NODE_EXTRA_CA_CERTS=" + c.file("authority.pem", "a certificate"))
	c.servers(object{"s": set(reacher(true), "env", object{"SSL_CERT_DIR": c.home + "/.ssh"})})
	c.can("read", "~/authority.pem", "a certificate")
	c.cannot("read", "~/.ssh/id")
}

func TestSandboxSurvivesWhatAServerDoesToItsFolders(t *testing.T) {
	onEveryMachine(t, func(t *testing.T, c confiner) {
		c.file(".tool/config", "settings")
		c.sh("mkdir victim")
		c.confine(true)
		temp := c.can("sh", "echo $TMPDIR")
		c.cannot("sh", "rmdir $HOME")
		c.can("sh", "ln -s "+c.home+"/victim $HOME/.tool; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a $TMPDIR $HOME")
		c.ok("stop", "--all")
		if _, err := os.Lstat(temp); err == nil {
			t.Errorf("%s is left", temp)
		}
		c.confine(files(object{"allowRead": paths("~/.tool/config")}))
		c.can("write", "$HOME/new")
		c.cannot("list", "$HOME/.tool")
		testkit.Equal(t, len(testkit.Must(os.ReadDir(c.home+"/victim"))), 0)
	})
}
