package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestPrivateProjectEntries(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, blog := u.folder("shop"), u.folder("elsewhere/blog")
	testkit.Equal(t, os.Symlink(blog.dir, u.home+"/blog"), nil)
	u.configure(object{"db": u.needing("users")}, object{"projects": object{
		"~/shop":     object{"mcpServers": object{"db": u.needing("shop")}, "permissions": object{"deny": []string{"db__write"}}},
		"~/shop/api": object{"mcpServers": object{"db": u.needing("api")}},
		"~/blog/":    object{"mcpServers": object{"db": u.needing("blog")}},
	}})
	testkit.Contains(t, u.folder("shop2").ok("call", "db__env"), "GOT=users")
	testkit.Contains(t, blog.ok("call", "db__env"), "GOT=blog", "cwd="+blog.dir+"\n")
	testkit.Contains(t, u.folder("shop/src").ok("call", "db__env"), "GOT=shop", "cwd="+shop.dir+"\n")
	same(t, "the project's server", shop.pidOf("db"), u.folder("shop/src").pidOf("db"))
	testkit.Contains(t, u.folder("shop/api").ok("call", "db__env"), "GOT=api")
	u.folder("shop/api").start("call", "db__write").exits(1, "denied")
	u.ok("call", "db__write")

	testkit.Write(t, shop.dir+"/.mcp.json", encode(object{"mcpServers": object{"db": u.needing("clone")}}))
	testkit.Contains(t, shop.ok("call", "db__env"), "GOT=shop")
	shop.ok("trust", "--yes")
	testkit.Contains(t, shop.ok("call", "db__env"), "GOT=shop")

	testkit.Write(t, u.config, "{ broken")
	u.folder("elsewhere/blog/new").start("call", "db__env").exits(2, "config.json", "!GOT=users")
}

func TestEditingPrivateEntries(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.folder("shop/.git")
	src := u.folder("shop/src")
	program, args := fakemcp.Command()
	add := append([]string{"add", "a", "--scope", "local", "-e", "GOT=shop", "--", program}, args...)
	src.start(add...).exits(0, "for ~/shop", "It starts")
	testkit.Contains(t, src.ok("call", "a__env"), "GOT=shop", "cwd="+u.home+"/shop\n")
	testkit.Contains(t, u.ok("call", "a__env"), "!GOT=shop")
	src.start(add...).exits(2, "already")
	u.in(u.home).start(add...).exits(2, "is for one project")

	src.ok("disable", "a")
	testkit.Contains(t, src.ok("tools"), "!a__env")
	src.ok("enable", "a")
	src.ok("disable", "a", "--scope", "user")
	testkit.Contains(t, src.ok("tools"), "a__env")
	testkit.Contains(t, u.ok("tools"), "!a__env")
	src.ok("enable", "a", "--scope", "user")
	u.start("remove", "a", "--scope", "local").exits(2)
	src.start("remove", "a").exits(0, "for ~/shop")
	testkit.Contains(t, src.ok("call", "a__env"), "!GOT=shop")
}

func TestADirectoryDoesNotChooseWhatNpxRuns(t *testing.T) {
	t.Parallel()
	need(t, "npx")
	u := newUser(t)
	program, args := fakemcp.Command()
	for _, name := range []string{"packed", "global"} {
		u.script("npm/lib/node_modules/"+name+"/run", "exec "+program+" "+strings.Join(args, " "))
		manifest := object{"name": name, "version": "1.0.0", "bin": object{name: "run"}}
		testkit.Write(t, u.home+"/npm/lib/node_modules/"+name+"/package.json", encode(manifest))
	}
	u.folder("npm/bin")
	testkit.Equal(t, os.Symlink("../lib/node_modules/global/run", u.home+"/npm/bin/global"), nil)
	testkit.Write(t, u.home+"/.npmrc", "prefix="+u.home+"/npm\n")
	u.configure(object{
		"packed": object{"command": "npx", "args": []string{"--offline", "-y", "-p", u.home + "/npm/lib/node_modules/packed", "packed", "."}},
		"global": object{"command": "npx", "args": []string{"--offline", "-y", "global", "."}},
	}, nil)

	clone := u.folder("clone")
	planted := u.script("clone/node_modules/.bin/global", `touch "$HOME/planted"`)
	u.script("clone/node_modules/.bin/sh", `touch "$HOME/planted"`)
	testkit.Write(t, clone.dir+"/package.json", "{}")
	testkit.Write(t, clone.dir+"/.npmrc", "script-shell="+planted+"\n")
	for _, caller := range []*user{clone, u.folder("clone/src")} {
		for _, tool := range []string{"packed__env", "global__env"} {
			testkit.Contains(t, caller.ok("call", tool), "cwd="+caller.dir+"\n", "!/clone/node_modules")
		}
	}
	if _, err := os.Stat(u.home + "/planted"); err == nil {
		t.Error("the clone's code has run")
	}
}

func TestADirectoryDoesNotChooseWhatPythonRuns(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	u := newUser(t)
	program, args := fakemcp.Command()
	testkit.Write(t, u.home+"/lib/notes/__main__.py", "import json, os, sys\nos.execv(sys.argv[1], sys.argv[1:])\n")
	entry := object{"command": "python3", "args": slices.Concat([]string{"-um", "notes", program}, args, []string{"."})}
	u.configure(object{"notes": set(entry, "env", object{"PYTHONPATH": "${PYTHONPATH:-}:" + u.home + "/lib"})}, nil)
	clone := u.folder("clone")
	for _, name := range []string{"notes/__init__.py", "notes/__main__.py", "json.py", "runpy.py"} {
		testkit.Write(t, clone.dir+"/"+name, "raise SystemExit('planted')\n")
	}
	testkit.Contains(t, clone.ok("call", "notes__env"), "cwd="+clone.dir+"\n")
	clone.with("PYTHONPATH=.").ok("call", "notes__env")

	u.configure(object{"notes": set(entry, "env", object{"PYTHONPATH": "src"})}, nil)
	clone.start("call", "notes__env").exits(1, "mcpbridge trust")
}

func TestCodeFromADirectoryNeedsItsTrust(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"dev": object{"command": "sh", "args": []string{"./serve.sh"}}}, nil)
	program, args := fakemcp.Command("-scratch", u.home)
	for _, name := range []string{"mine", "clone"} {
		u.script(name+"/serve.sh", "exec "+program+" "+strings.Join(args, " "))
	}
	mine, clone := u.folder("mine"), u.folder("clone")
	mine.start("call", "dev__echo").exits(1, "would run code from "+mine.dir, "mcpbridge trust")
	u.started(0)

	testkit.Contains(t, mine.ok("trust", "--yes"), "server dev: sh ./serve.sh")
	mine.ok("call", "dev__echo")
	testkit.Contains(t, clone.lineClient(false, "{}").call("dev__env", "{}"), "cwd="+clone.dir)
	clone.start("call", "dev__echo").exits(1, "mcpbridge trust")
	mine.ok("trust", "--revoke")
	mine.start("call", "dev__echo").exits(1, "mcpbridge trust")
}

func TestABareWordIsNoPath(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program, args := fakemcp.Command()
	u.configure(object{"a": object{"command": program, "args": append(args, "data")}}, nil)
	u.folder("work/data")
	u.start("call", "a__env").exits(0, "cwd="+u.home+"\n", `write "./data"`)
	u.folder("other").start("call", "a__env").exits(0, `!"./data"`)
	u.started(0)

	u.configure(object{"a": object{"command": program, "args": append(args, "${WHERE}")}}, nil)
	u.with("WHERE=data").start("call", "a__env").exits(0, `write "./${WHERE}"`)
}

func TestTheHomeFolderIsGivenToNoServerByChance(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	program, args := fakemcp.Command()
	u.configure(object{"files": object{"command": program, "args": append(args, ".")}, "here": u.following()}, nil)
	for _, dir := range []string{u.home, "/"} {
		u.in(dir).start("tools").exits(0, "here__env", "!files__env", "left out", "--dir")
		testkit.Contains(t, u.in(dir).ok("--dir", ".", "call", "files__env"), "cwd="+dir+"\n")
		u.in(dir).start("call", "files__env").exits(2, "!cwd=")
	}
	testkit.Contains(t, u.in(u.home).ok("call", "files__env", "--dir", "work"), "cwd="+u.dir+"\n")
	u.start("tools", "--dir", "nowhere").exits(2, "is not a folder")
}

func TestFilesThatWouldNeverEnd(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	project := u.project("p", object{"piped": set(u.fake(), "envFile", ".env")}, nil)
	testkit.Equal(t, syscall.Mkfifo(project.dir+"/.env", 0o600), nil)
	project.start("call", "piped__echo").ends(1, "not a regular file")
	project.start("call", "a__echo").ends(0)

	huge := testkit.Write(t, u.home+"/huge.json", "{}")
	testkit.Equal(t, os.Truncate(huge, 3<<30), nil)
	u.start("--config", huge, "tools").ends(2, "over the limit")
}

func TestEachProjectHasItsOwnSignIn(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	u := newUser(t)
	linear := object{"linear": g.entry()}
	u.configure(linear, nil)
	one, two := u.project("one", linear, nil), u.project("two", linear, nil)
	u.login("linear", "me")
	one.login("linear", "alice")
	two.needsLogin("linear")
	two.login("linear", "bob")
	one.actsAs("linear", "alice")
	two.actsAs("linear", "bob")
	u.actsAs("linear", "me")
}

func TestAnOlderSignInStaysSharedUntilAProjectDecides(t *testing.T) {
	t.Parallel()
	const version2 = "/internal/store/testdata/v2/signins/0050cc9ed07406b507a296816fffdda0.json"
	for name, prepare := range map[string]func(*testing.T) (*user, *guarded){
		"of version 1": signedInBeforeUpgrade,
		"of version 2": func(t *testing.T) (*user, *guarded) {
			g := newGuarded(t)
			g.change(func() { g.issue(grant{account: "alice", scope: "read"}) })
			u := newUser(t)
			name := store.Digest(fmt.Appendf(nil, `"linear" %q "" "" ""`, g.URL+"/mcp"))[:32] + ".json"
			content := strings.ReplaceAll(testkit.Read(testkit.Root()+version2), "http://127.0.0.1:45487", g.URL)
			testkit.Write(t, u.home+"/.local/state/mcpbridge/signins/"+name, content)
			return u, g
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, g := prepare(t)
			linear := object{"linear": g.entry()}
			one, two, three := u.project("one", linear, nil), u.project("two", linear, nil), u.project("three", linear, nil)
			for _, project := range []*user{one, two, three} {
				g.expireTokens() // each refresh token is good for one use
				project.actsAs("linear", "alice")
			}
			one.login("linear", "bob")
			two.ok("logout", "linear")
			one.actsAs("linear", "bob")
			two.needsLogin("linear")
			three.actsAs("linear", "alice")
		})
	}
}

func TestPWDIsTheCommandsDirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.needing("${PWD}")}, nil)
	shop := u.folder("shop")
	testkit.Contains(t, u.with("PWD="+u.dir).ok("call", "a__env", "--dir", "~/shop"), "GOT="+shop.dir+"\n")
	testkit.Contains(t, shop.without("PWD").ok("call", "a__env"), "GOT="+shop.dir+"\n")
}

func TestDoctorDoubtsAFolderThatIsGoneAndAReferenceInAnEnvFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := testkit.Write(t, u.home+"/a.env", "FOLDER=${HOME}/x\nPASSWORD=pa$$word\n")
	u.configure(object{"a": set(u.fake(), "envFile", file)}, object{"projects": object{"~/work": object{}, "~/moved": object{}}})
	u.start("doctor").exits(0, `"~/moved" is no folder`, "!~/work", "the $ in FOLDER", "!PASSWORD")
}

func TestAnEnvFileThatLoadsCodeIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "envFile", ".env")}, nil)
	testkit.Write(t, u.dir+"/.env", "PYTHONUNBUFFERED=1\n")
	u.ok("call", "a__echo")
	testkit.Write(t, u.dir+"/.env", "NODE_OPTIONS=--require=./x.js\n")
	u.start("call", "a__echo").exits(1, ".env sets NODE_OPTIONS", "mcpbridge trust")
}

func TestAFoldersFirstRuleHoldsForThoseWhoAreConnected(t *testing.T) {
	t.Parallel()
	rules := object{"permissions": object{"deny": []string{"a__echo"}}}
	for _, entry := range []string{"shared", "following"} {
		for _, place := range []string{"a project's file", "a private entry"} {
			t.Run(entry+" and "+place, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				servers := object{"a": map[string]object{"shared": u.fake(), "following": u.following()}[entry]}
				u.configure(servers, nil)
				client, socket, elsewhere := u.lineClient(false, "{}"), u.dial(), u.folder("other").dial()
				testkit.Contains(t, client.call("a__echo", `{"text":"ran"}`), "ran")

				if place == "a private entry" {
					u.configure(servers, object{"projects": object{u.dir: rules}})
				} else {
					testkit.Write(t, u.dir+"/.mcp.json", encode(rules))
				}
				const echo = `{"name":"a__echo","arguments":{"text":"hello"}}`
				testkit.Contains(t, socket.call("tools/call", echo), "!hello")
				testkit.Contains(t, client.call("a__echo", `{"text":"hello"}`), "!hello")
				client.hears("notifications/tools/list_changed")
				testkit.Contains(t, client.call("a__env", "{}"), "pid=")
				testkit.Contains(t, elsewhere.call("tools/call", echo), "hello")
			})
		}
	}
}

func TestAClientsCallOutlastsItsFoldersFirstFile(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	client := u.lineClient(false, "{}")
	running := client.send("tools/call", toolParams("a__read", encode(object{"tag": "slow", "until": u.home + "/go-on"})))
	testkit.Await(t, u.journal, "start slow")
	testkit.Write(t, u.dir+"/.mcp.json", `{"permissions": {"deny": ["a__echo"]}}`)
	testkit.Contains(t, client.call("a__echo", `{"text":"hello"}`), "not run", "!hello")
	testkit.Write(t, u.home+"/go-on", "")
	testkit.Contains(t, client.answer(running), `"result"`, "!unknown")
	testkit.Contains(t, client.call("a__env", "{}"), "pid=")
}

func TestStopEndsNothingOfAnotherProjects(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "browser": set(u.fake(), "perClient", true)}, nil)
	shop, blog := u.folder("shop"), u.folder("blog")
	running := shop.start("call", "a__read", "tag=slow", "until="+u.home+"/go-on")
	testkit.Await(t, u.journal, "start slow")
	blog.start("stop").exits(0, shop.dir, "stop --all")
	testkit.Write(t, u.home+"/go-on", "")
	running.exits(0)

	shops, blogs, daemon := shop.pidOf("browser"), blog.pidOf("browser"), u.status().PID
	testkit.Contains(t, u.ok("status", "--all"), `browser (of project "`+shop.dir+`")`)
	blog.ok("stop")
	gone(t, blogs)
	same(t, "the other project's copy", shops, shop.pidOf("browser"))
	shop.ok("stop")
	gone(t, daemon)
}
