package test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// userWithNotes has the folders wide, wide/narrow and other in the home. Each has a note that names it.
func userWithNotes(t *testing.T) *user {
	if err := sandbox.Probe().Unusable; err != nil {
		t.Skip(err)
	}
	u := newUser(t)
	for _, folder := range []string{"wide", "wide/narrow", "other"} {
		testkit.Write(t, u.home+"/"+folder+"/note", "a note in "+folder)
	}
	return u
}

// homeServer is the real filesystem server, rooted at the home. With paths, it may read only those.
func (u *user) homeServer(paths ...string) object {
	entry := object{"command": npm(u.t, "mcp-server-filesystem"), "args": []string{u.home}}
	if paths != nil {
		entry["sandbox"] = object{"filesystem": object{"allowRead": paths}}
	}
	return entry
}

func (u *user) readNote(folder string) *process {
	return u.start("call", "a__read_text_file", "path="+u.home+"/"+folder+"/note")
}

func TestAProjectCannotLoosenTheUsersSandbox(t *testing.T) {
	t.Parallel()
	const loosens = "it would loosen the sandbox"
	u := userWithNotes(t)
	u.configure(object{"a": u.homeServer("~/wide")}, nil)
	in := func(t *testing.T, entry object) *user {
		return u.on(t).project(strings.ReplaceAll(t.Name(), "/", "-"), object{"a": entry}, nil)
	}
	t.Run("none", func(t *testing.T) {
		p := in(t, set(u.homeServer(), "sandbox", false))
		p.readNote("wide").exits(0, "a note in wide")
		p.readNote("other").exits(1, "!a note in")
		testkit.Contains(t, p.ok("status"), "(sandboxed)")
	})
	t.Run("narrower", func(t *testing.T) {
		p := in(t, u.homeServer("~/wide/narrow"))
		testkit.Contains(t, p.ok("trust", "--yes"), `(sandbox: allowRead ["~/wide/narrow"])`)
		p.readNote("wide/narrow").exits(0, "a note in wide/narrow")
		p.readNote("wide").exits(1, "!a note in")
	})
	t.Run("wider", func(t *testing.T) {
		in(t, u.homeServer("~/other")).readNote("other").exits(1, loosens, "allowRead has")
	})
	t.Run("writes", func(t *testing.T) {
		entry := set(u.homeServer(), "sandbox", object{"filesystem": object{"allowWrite": []string{"~/wide"}}})
		in(t, entry).readNote("wide").exits(1, loosens, "allowWrite has")
	})
	t.Run("a host", func(t *testing.T) {
		entry := set(u.homeServer(), "sandbox", object{"network": object{"allowedDomains": []string{"localhost"}}})
		in(t, entry).readNote("wide").exits(1, loosens, "allowedDomains has")
	})
	t.Run("a URL", func(t *testing.T) {
		in(t, object{"url": u.api.URL}).readNote("wide").exits(1, loosens, "it has a URL")
	})
	t.Run("a link", func(t *testing.T) {
		testkit.Equal(t, os.Symlink("../other", u.home+"/wide/link"), nil)
		in(t, u.homeServer("~/wide/link")).readNote("other").exits(1, loosens)
	})
}

func TestTheUsersSandboxHoldsWhenItsEntryDoesNotRun(t *testing.T) {
	t.Parallel()
	u := userWithNotes(t)
	p := u.project("project", object{"a": u.homeServer()}, nil)
	p.readNote("other").exits(0, "a note in other")

	u.configure(object{"a": set(u.homeServer("~/wide"), "disabled", true)}, nil)
	p.readNote("wide").exits(0, "a note in wide")
	p.readNote("other").exits(1, "!a note in")

	for _, broken := range []object{
		set(u.homeServer("~/wide"), "timeout", "soon"),
		set(u.homeServer(), "sanbox", true),
		u.homeServer("${NOT_SET}"),
	} {
		u.configure(object{"a": broken}, nil)
		p.readNote("other").exits(1, "has to be mended first")
	}
}

func TestARelativeGrantFollowsTheDirectoryButNotItsLinks(t *testing.T) {
	t.Parallel()
	u := userWithNotes(t)
	u.configure(object{"a": u.homeServer("./narrow")}, nil)
	u.folder("wide").readNote("wide/narrow").exits(0, "a note in wide/narrow")
	u.folder("other").readNote("wide/narrow").exits(1, "!a note in")

	clone := u.folder("clone")
	testkit.Equal(t, os.Symlink("../other", clone.dir+"/narrow"), nil)
	clone.readNote("other").exits(1, "does not stay in", "!a note in")
}

func TestAddConfinesAServer(t *testing.T) {
	t.Parallel()
	u := userWithNotes(t)
	files := npm(t, "mcp-server-filesystem")
	u.start("add", "a", files, u.home, "--sandbox").exits(2, "--sandbox follows the command")
	u.start("add", "a", "--sandbox", u.api.URL).exits(2, "has a URL")
	u.start("add", "a", "--allow-host", "https://a.test/", files).exits(2, "write one such as")
	u.start("add", "a", "--allow-read", "", files).exits(2, "not empty")
	testkit.Equal(t, testkit.Read(u.config), "")

	u.folder("wide").start("add", "a", "--allow-read", "narrow", files, u.home).exits(0, "It starts")
	u.readNote("wide/narrow").exits(0, "a note in wide/narrow")
	u.readNote("wide").exits(1, "!a note in")

	u.start("add", "b", "--sandbox", "--no-check", "uvx", "some-server").exits(0, "!allowedDomains") // its installer needs none
	testkit.Contains(t, testkit.Read(u.config), `"sandbox": true`)
}

func TestAddNamesTheRegistryThatNpxWasRefused(t *testing.T) {
	t.Parallel()
	u := userWithNotes(t)
	npm(t, "mcp-server-filesystem") // skips without Node
	if err := sandbox.Probe().NoNamespaces; err != nil {
		t.Skip(err)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the registry was reached")
	}))
	defer registry.Close()
	u.start("add", "a", "--sandbox", "-e", "npm_config_registry="+registry.URL, "npx", "-y", "some-server").
		exits(0, "It does not start", `"allowedDomains": ["`+registry.Listener.Addr().String()+`"]`)
}

func TestALinkThatTakesTheGrantsPlaceLaterIsNotFollowed(t *testing.T) {
	t.Parallel()
	u := userWithNotes(t)
	u.configure(object{"a": u.homeServer("./narrow")}, nil)
	project := u.folder("wide")
	project.readNote("wide/narrow").exits(0, "a note in wide/narrow")
	pid := project.statusOf("a").PID
	testkit.Equal(t, syscall.Kill(pid, syscall.SIGKILL), nil)
	gone(t, pid)

	testkit.Equal(t, os.Rename(project.dir+"/narrow", project.dir+"/before"), nil)
	testkit.Equal(t, os.Symlink("../other", project.dir+"/narrow"), nil)
	project.readNote("other").exits(1, "now leads to", "!a note in")
}
