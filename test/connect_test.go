package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// clientFile writes a client's file under the home. In it, FAKE is a fake server's program.
func (u *user) clientFile(name, content string) (path, written string) {
	fake := u.fake()
	program := u.script("fake", "exec "+fake["command"].(string)+" "+strings.Join(fake["args"].([]string), " "))
	written = strings.NewReplacer("FAKE", program, "HOME/", u.home+"/").Replace(content)
	return testkit.Write(u.t, filepath.Join(u.home, name), written), written
}

// valueIn returns what keys lead to in a config of any syntax.
func valueIn(path string, keys ...string) string {
	return string(rawjson.Canonical(rawjson.Get(testkit.Must(config.Read(path)).Foreign().Top.JSON(), keys...)))
}

func editFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	testkit.Contains(t, testkit.Read(path), old)
	testkit.Write(t, path, strings.Replace(testkit.Read(path), old, replacement, 1))
}

func TestConnectAndDisconnectEverySpelling(t *testing.T) {
	t.Parallel()
	const codex = ".codex/config.toml"
	for name, c := range map[string]struct {
		client, file, content string
		connected             []string
	}{
		"claude": {"claude", ".claude.json", `{"big":9007199254740993,"mcpServers":{"a":{"type":"stdio","command":"FAKE","env":{"K":"s3"}}}}`,
			[]string{`"big":9007199254740993`, `["mcp", "a"]`}},
		"desktop": {"claude-desktop", ".config/Claude/claude_desktop_config.json",
			"\ufeff{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\r\n\t\t\t\"env\": {\"K\": \"s3\"},\r\n\t\t\t\"command\": \"FAKE\"\r\n\t\t}\r\n\t}\r\n}",
			[]string{"\ufeff{", ",\r\n\t\t\t\"args\": [\"mcp\", \"a\"]\r\n"}},
		"gemini": {"gemini", ".gemini/settings.json", `{"mcpServers": {"a": {
			"command": "FAKE", // one
			"trust": true,
			"env": {"K": "s3", /* two */ "T": "$MY_TOKEN"},
			"cwd": "." // three
			}}}`, []string{"// one", "/* two */", "// three", `"trust": true`, `"MY_TOKEN": "$MY_TOKEN"`, `!"cwd"`}},
		"opencode": {"opencode", ".config/opencode/opencode.jsonc",
			`{"mcp": {"a": {"type": "local", "command": ["FAKE"], "environment": {"K": "s3"}, "enabled": true,},},}`,
			[]string{`/mcpbridge", "mcp", "a"]`, `"enabled": true`}},
		"cursor": {"cursor", ".cursor/mcp.json", `{"mcpServers": {"a": {"command": "FAKE", "env": {"K": "s3", "D": "${workspaceFolder}"}}}}`,
			[]string{`"--dir", "${workspaceFolder}"]`}},
		"vscode": {"vscode", "work/.vscode/mcp.json", `{"servers": {"a": {"command": "FAKE", "env": {"K": "s3", "T": "${input:my-token}"}}}}`,
			[]string{`"MY_TOKEN": "${input:my-token}"`}},
		"tables": {"codex", codex, "[mcp_servers.a] # one\ncommand = 'FAKE'\nargs = [\n \"#\", # two\n]\ntool_timeout_sec = 9.0\nenv_vars = ['MY_TOKEN']\n" +
			"[other]\nx = 1\n[ mcp_servers . \"a\".env ]\nK = \"\"\"s3\"\"\" # three\n[mcp_servers.a.tools.env]\napproval_mode = 'approve'",
			[]string{"# one", "# two", "# three", "tool_timeout_sec = 9.0", "env_vars = ['MY_TOKEN']", "x = 1", "approval_mode"}},
		"inline": {"codex", codex, `mcp_servers = {a = {env = {K = "s3"}, command = "FAKE", cwd = "."}}`, []string{"!cwd"}},
		"dotted": {"codex", codex, "mcp_servers.a.env.K = 's3'\nmcp_servers.a.command = 'FAKE'", []string{`mcp_servers.a.args = ["mcp", "a"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t).with("MY_TOKEN=t")
			path, before := u.clientFile(c.file, c.content)
			u.start("connect", c.client, "--dry-run").exits(0, "mcp a")
			u.start("connect", c.client).exits(2, "--yes")
			testkit.Equal(t, testkit.Read(path)+testkit.Read(u.config), before)

			u.start("connect", c.client, "--yes").exits(0, "Moved 1", "!does not start")
			connected := testkit.Read(path)
			testkit.Contains(t, connected, append(c.connected, binDir+"/mcpbridge", "!s3")...)
			testkit.Contains(t, u.lineClient(false, "{}", "a").call("env", "{}"), "K=s3")
			u.start("connect", c.client, "--yes").exits(0, "nothing to connect")
			testkit.Equal(t, testkit.Read(path), connected)

			u.ok("disconnect", c.client, "--yes")
			testkit.Equal(t, testkit.Read(path), before)
			testkit.Contains(t, testkit.Read(u.config), "!s3")
			u.start("disconnect", c.client, "--yes").exits(0, "not connected")
		})
	}
}

func TestDisconnectKeepsLaterEdits(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("CODEX_HOME=" + t.TempDir())
	target, _ := u.clientFile("dotfiles/codex.toml", "[mcp_servers.a]\ncommand = 'FAKE'\nenv = {K = 'old', L = 'same'}\n")
	path := strings.TrimPrefix(u.env[len(u.env)-1], "CODEX_HOME=") + "/config.toml"
	testkit.Equal(t, os.Symlink(target, path), nil)
	testkit.Equal(t, os.Chmod(target, 0o640), nil)
	u.ok("connect", "codex", "--yes")

	editFile(t, target, "[mcp_servers.a]\n", "[mcp_servers.b]\ncommand = 'mine'\n[mcp_servers.a]\nenabled_tools = ['env']\n")
	editFile(t, u.config, `"K": "old"`, `"K": "new", "T": "${T}"`)
	editFile(t, u.config, `"connected": true`, `"connected": true, "perClient": true`)
	u.start("disconnect", "codex", "--yes").exits(0, "the bridge keeps its a", "perClient")
	testkit.Equal(t, valueIn(path, "mcp_servers"), `{"a":{"command":"`+u.home+
		`/fake","enabled_tools":["env"],"env":{"K":"new","L":"same"},"env_vars":["T"]},"b":{"command":"mine"}}`)
	testkit.Contains(t, testkit.Read(u.config), "perClient", "!connected")
	testkit.Equal(t, testkit.Must(os.Readlink(path)), target)
	testkit.Equal(t, testkit.Must(os.Stat(target)).Mode().Perm(), 0o640)
	for _, private := range append(testkit.Must(filepath.Glob(u.home+"/.local/state/mcpbridge/backups/*")), u.home+"/.local/state/mcpbridge/connections.json") {
		testkit.Equal(t, testkit.Must(os.Stat(private)).Mode().Perm(), 0o600)
	}
}

func TestConnectGivesEachClientItsOwnServer(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DB_URL=here", "OTHER_URL=no")
	shop := u.folder("shop")
	u.clientFile(".claude.json", `{"projects": {"HOME/shop": {"mcpServers": {"db": {"command": "FAKE", "env": {"WHO": "shop"}}}}}}`)
	cursor, _ := u.clientFile(".cursor/mcp.json", `{"mcpServers": {"db": {"command": "FAKE", "env": {"WHO": "cursor"}}, "same": {"command": "FAKE"}}}`)
	gemini, _ := u.clientFile(".gemini/settings.json", `{"mcpServers": {"same": {"command": "FAKE"}}}`)
	for _, client := range []string{"claude", "cursor", "gemini"} {
		u.start("connect", client, "--yes").exits(0, "only the variables")
	}
	testkit.Equal(t, valueIn(cursor, "mcpServers", "db", "args"), `["mcp","db-cursor"]`)
	testkit.Equal(t, valueIn(gemini, "mcpServers", "same", "args"), `["mcp","same"]`)
	testkit.Contains(t, shop.lineClient(false, "{}", "db").call("env", "{}"), "WHO=shop", "DB_URL=here", "!OTHER_URL")
	testkit.Contains(t, u.in(u.home).lineClient(false, "{}", "db-cursor").call("env", "{}"), "WHO=cursor")

	clone := u.project("clone", object{"same": set(u.fake(), "env", object{"WHO": "clone"})}, nil)
	clone.start("call", "same__env").exits(0, "is connected", "!WHO=clone")
	testkit.Write(t, clone.dir+"/.mcp.json", `{"mcpServers": {"same": {"command": "untrusted"}}}`)
	clone.start("call", "same__env").exits(0, "is connected", "pid=")

	u.ok("disconnect", "cursor", "--yes")
	testkit.Contains(t, testkit.Read(u.config), `"same"`, "!db-cursor")
	u.ok("disconnect", "gemini", "--yes")
	testkit.Contains(t, testkit.Read(u.config), `!"same"`)
}

func TestConnectLeavesSomeAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	address := newGuarded(t).entry()["url"]
	tracked, before := u.clientFile("work/.gemini/settings.json", `{"mcpServers": {"team": {"command": "FAKE"}}}`)
	u.spawn("sh", "-c", "git init -q && git add .").exits(0)
	path, _ := u.clientFile(".gemini/settings.json", encode(object{"mcpServers": object{
		"declared": object{"httpUrl": address, "oauth": object{"enabled": true}},
		"found":    object{"httpUrl": address},
		"off":      object{"command": "FAKE", "disabled": true},
		"broken":   object{"command": "/no/such/program"},
	}}))
	u.start("connect", "gemini", "--yes").exits(0, tracked+"\n  - left alone", "declared: skipped, it signs in",
		"found is skipped after all", "off: skipped", "broken does not start", "Moved 1")
	testkit.Equal(t, testkit.Read(tracked), before)
	testkit.Equal(t, valueIn(path, "mcpServers", "found"), encode(object{"httpUrl": address}))
	testkit.Contains(t, testkit.Read(u.config), "!found", "!declared")
}

// Codex starts a server with HOME, PATH and what the entry lists.
func TestConnectedEntryFindsItsBridge(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	path, _ := u.clientFile(".codex/config.toml", "[mcp_servers.a]\ncommand = 'FAKE'\n")
	shell := u.with("XDG_STATE_HOME=" + u.home + "/state")
	shell.ok("connect", "codex", "--yes", "--config", u.home+"/other.json")
	u.started(1)
	editFile(t, u.home+"/other.json", `"cwd"`, `"env": {"T": "${MY_TOKEN}"}, "cwd"`)
	shell.start("connect", "codex", "--yes", "--config", u.home+"/other.json").exits(0, "up to date")
	testkit.Equal(t, valueIn(path, "mcp_servers", "a", "env_vars"), `["MY_TOKEN"]`)

	codex := u.without("XDG_RUNTIME_DIR")
	for name, value := range testkit.Decode[map[string]string](t, valueIn(path, "mcp_servers", "a", "env")) {
		codex = codex.with(name + "=" + value)
	}
	testkit.Contains(t, codex.with("MY_TOKEN=t").lineClient(false, "{}", "a").call("env", "{}"), "T=t", "cwd="+u.dir)
	testkit.Contains(t, codex.lineClient(false, "{}", "a").call("env", "{}"), "MY_TOKEN is not set")
}

func TestConnectKeepsAnEntryThatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	path, _ := u.clientFile(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "FAKE", "env": {"K": "old"}}}}`)
	p := u.terminal("connect", "cursor")
	p.expect("Make these changes?", "")
	editFile(t, path, "old", "new")
	p.expect("", "y\n")
	p.expect("was changed meanwhile", "")
	p.exits(1)
	testkit.Contains(t, testkit.Read(path), "new", "!mcpbridge")
}

func TestDoctorFindsDoubledAndStaleEntries(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	path, before := u.clientFile(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "FAKE"}}}`)
	link := u.folder("bin").dir + "/mcpbridge"
	testkit.Equal(t, os.Symlink(binDir+"/mcpbridge", link), nil)
	u.spawn(link, "connect", "cursor", "--yes").exits(0)
	u.start("doctor").exits(0, "!client cursor")

	testkit.Equal(t, os.Remove(link), nil)
	u.start("doctor").exits(1, "is stale: "+link+" is gone", "connect cursor")
	u.ok("connect", "cursor", "--yes")
	u.start("doctor").exits(0, "!client cursor")

	u.clientFile(".gemini/settings.json", `{"mcpServers": {"own": {"command": "FAKE"}, "all": {"command": "mcpbridge", "args": ["mcp"]}}}`)
	u.start("doctor").exits(0, `client gemini: "own"`, `is doubled`, `"all"`)

	connected := testkit.Read(path)
	testkit.Write(t, path, "{}")
	u.start("doctor").exits(0, `no longer uses the bridge's server "a"`)
	testkit.Write(t, path, connected)

	u.ok("remove", "a")
	u.start("doctor").exits(1, `server "a" is gone`)
	u.ok("disconnect", "cursor", "--yes")
	testkit.Equal(t, testkit.Read(path), before)
}

// asClaude opens the entry that keys lead to in Claude Code's file, as that would.
func (u *user) asClaude(keys ...string) *lineClient {
	entry := testkit.Decode[config.Entry](u.t, valueIn(u.home+"/.claude.json", keys...))
	for name, value := range entry.Env {
		u = u.with(name + "=" + value)
	}
	return u.lineClient(false, "{}", entry.Args[1:]...)
}

func TestAConnectedEntryMeansOneServerInAnyDirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, inner, worktree := u.folder("shop"), u.folder("shop/vendor"), u.folder("worktree")
	u.clientFile(".claude.json", `{"mcpServers": {"db": {"command": "FAKE", "args": ["."], "env": {"WHO": "user"}}},
		"projects": {"HOME/shop": {"mcpServers": {"db": {"command": "FAKE", "env": {"WHO": "shop"}}}}}}`)
	u.ok("connect", "claude", "--yes")
	for _, there := range []*user{shop, inner, worktree, u.in(u.home)} {
		testkit.Contains(t, there.asClaude("mcpServers", "db").call("env", "{}"), "WHO=user")
	}
	for _, there := range []*user{shop, inner, worktree} {
		got := there.asClaude("projects", shop.dir, "mcpServers", "db").call("env", "{}")
		testkit.Contains(t, got, "WHO=shop", "CLAUDE_PROJECT_DIR="+there.dir+`\n`)
	}
}

func TestConnectLeavesWhatWouldChange(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DATABASE_URL=x")
	u.clientFile("shop/.codex/config.toml", "[mcp_servers.db.env]\nDB = \"test\"\n")
	codex, before := u.clientFile(".codex/config.toml", "[mcp_servers.db]\ncommand = \"FAKE\"\n[projects.\"HOME/shop\"]\n")
	u.start("connect", "codex", "--yes").exits(0, "merges it")
	testkit.Equal(t, testkit.Read(codex), before)

	u.script("pg", `[ "$DATABASE_URL" ] && exec ~/fake`)
	claude, before := u.clientFile(".claude.json", `{"mcpServers": {"pg": {"command": "HOME/pg"}}}`)
	u.start("connect", "claude", "--yes").exits(0, "needs a variable")
	testkit.Equal(t, testkit.Read(claude), before)
}

func TestConnectFollowsLaterChangesInTheClient(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clientFile(".claude.json", `{"mcpServers": {"db": {"command": "FAKE", "env": {"WHO": "old"}}}}`)
	u.ok("connect", "claude", "--yes")
	path, replaced := u.clientFile(".claude.json", `{"mcpServers": {"db": {"command": "FAKE", "env": {"WHO": "new"}}}}`)
	u.ok("connect", "claude", "--yes")
	testkit.Contains(t, testkit.Read(u.config), `"new"`, `!"old"`, "!db-claude")

	connected := testkit.Read(path)
	editFile(t, path, `"XDG_RUNTIME_DIR"`, `"ADDED": "1", "XDG_RUNTIME_DIR"`)
	u.start("connect", "claude", "--yes").exits(0, "new variable, ADDED")

	testkit.Write(t, path, connected)
	testkit.Write(t, u.config, "{ oops")
	u.start("disconnect", "claude", "--yes").exits(0, "broken")
	testkit.Equal(t, testkit.Read(path), replaced)
}

func TestConnectSaysWhenANameIsTaken(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.clientFile(".claude.json", `{"mcpServers": {"a": {"command": "FAKE", "env": {"WHO": "claude"}}}}`)
	u.start("connect", "claude", "--yes").exits(0, "another a, so its rules and hooks must call this one a-claude")
}

func TestConnectKeepsAServersValues(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("MY_WORD=word")
	u.script("words", `export WORDS="$*"; exec ~/fake`)
	u.clientFile(".gemini/settings.json", `{"mcpServers": {"g": {"command": "HOME/words", "args": ["pre-$MY_WORD", "$unset"]}}}`)
	opencode, _ := u.clientFile(".config/opencode/opencode.json", `{"mcp": {
		"optional": {"type": "local", "command": ["FAKE"], "environment": {"EXTRA": "{env:UNSET}"}},
		"text": {"type": "local", "command": ["FAKE"], "environment": {"PASSWORD": "$ECRET${OTHER}"}},
		"file": {"type": "local", "command": ["FAKE"], "environment": {"KEY": "{file:./token}"}}}}`)
	u.ok("connect", "gemini", "--yes")
	u.start("connect", "opencode", "--yes").exits(0, "text: skipped", "file is skipped after all")
	testkit.Contains(t, u.ok("call", "g__env"), "WORDS=pre-word $unset")
	testkit.Contains(t, u.ok("call", "optional__env"), "EXTRA=\n")
	testkit.Contains(t, testkit.Read(opencode), "$ECRET", "{file:./token}", "!{env:UNSET}")
}

func TestImportThenConnectGivesOneRestrictedServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clientFile(".gemini/settings.json", `{"mcpServers": {"my srv": {"command": "FAKE"}}, "tools": {"exclude": ["mcp_my_srv_write"]}}`)
	u.clientFile(".config/opencode/opencode.json", `{"mcp": {"a.b": {"type": "local", "command": ["FAKE"]}}, "tools": {"a_b_write": false}}`)
	u.ok("import", "--yes")
	u.ok("connect", "gemini", "--yes")
	testkit.Contains(t, testkit.Read(u.config), "!srv-gemini")
	for _, server := range []string{"my srv", "a.b"} {
		testkit.Contains(t, u.lineClient(false, "{}", server).ask("tools/list", "{}"), `"echo"`, `!"write"`)
	}
}

func TestASearchDoesNotWaitForAHungServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	testkit.Write(t, u.home+"/hold", "")
	u.configure(object{"a": u.fake(), "hung": set(u.fake("-hold", "start"), "startTimeout", "10m")}, nil)
	testkit.Contains(t, u.lineClient(false, "{}", "--search").call("bridge__search_tools", `{"query":"echo"}`), "a__echo")
}
