package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// written returns a value in the user's config.
func (u *user) written(keys ...string) string {
	return string(rawjson.Canonical(rawjson.Get([]byte(testkit.Read(u.config)), keys...)))
}

func TestImportKeepsAServerInItsProject(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop, blog := u.folder("shop"), u.folder("blog")
	db := func(name string) object {
		return object{"mcpServers": object{"db": set(u.fake(), "env", object{"DB": name})}}
	}
	testkit.Write(t, u.home+"/.claude.json", encode(object{
		"mcpServers": object{"all": u.fake()},
		"projects":   object{shop.dir: db("shops"), blog.dir: db("blogs"), u.home + "/gone": db("none")},
	}))
	testkit.Write(t, u.config, `{"projects": {"~/shop": {}}}`)
	shop.start("import").exits(0, "Added 3", "folder is not there")
	testkit.Contains(t, u.written("projects", "~/shop"), "shops", `"roots":true`)
	testkit.Contains(t, shop.ok("call", "db__env"), "DB=shops", "CLAUDE_PROJECT_DIR="+shop.dir)
	testkit.Contains(t, blog.ok("call", "db__env"), "DB=blogs")
	testkit.Contains(t, blog.ok("call", "all__env"), "CLAUDE_PROJECT_DIR="+blog.dir)
	blog.start("import").exits(0, "nothing to import", "!other settings")
}

func TestImportPlacesEachClientsServers(t *testing.T) {
	t.Parallel()
	const usual, toml = `{"mcpServers": {"s": {"command": "c"}}}`, "[mcp_servers.s]\ncommand = 'c'"
	desktop := ".config/Claude/claude_desktop_config.json"
	if testkit.Must(os.UserConfigDir()) == os.Getenv("HOME")+"/Library/Application Support" {
		desktop = "Library/Application Support/Claude/claude_desktop_config.json"
	}
	for _, c := range []struct{ file, content, variable, flag, want string }{
		{".cursor/mcp.json", usual, "", "-y", `{"command":"c","cwd":".","roots":true}`},
		{".cursor/mcp.json", usual, "", "--shared", `{"command":"c"}`},
		{desktop, usual, "", "-y", `{"command":"c"}`},
		{"own/config.toml", toml, "CODEX_HOME", "-y", `{"command":"c","cwd":"."}`},
		{"own/.claude.json", usual, "CLAUDE_CONFIG_DIR", "-y",
			`{"command":"c","cwd":".","env":{"CLAUDE_PROJECT_DIR":"${workspaceFolder}"},"roots":true}`},
	} {
		t.Run(c.file+c.flag, func(t *testing.T) {
			u := newUser(t)
			testkit.Write(t, u.home+"/"+c.file, c.content)
			if c.variable != "" {
				u = u.with(c.variable + "=" + u.home + "/own")
			}
			u.ok("import", c.flag)
			testkit.Equal(t, u.written("mcpServers", "s"), c.want)
		})
	}
}

func TestImportKeepsAPrivateFilesEntriesPrivate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ folder, file, want os.FileMode }{{0o755, 0o600, 0o600}, {0o700, 0o644, 0o600}, {0o755, 0o644, 0o644}} {
		u := newUser(t)
		from := testkit.Write(t, u.home+"/.cursor/mcp.json", `{"mcpServers": {"s": {"command": "c"}}}`)
		testkit.Equal(t, os.Chmod(from, c.file), nil)
		testkit.Equal(t, os.Chmod(u.home+"/.cursor", c.folder), nil)
		testkit.Equal(t, os.Chmod(testkit.Write(t, u.config, "{}"), 0o644), nil)
		u.ok("import")
		testkit.Equal(t, testkit.Must(os.Stat(u.config)).Mode(), c.want)
	}
}

func TestImportAsksWhereARestrictionIsNotCarried(t *testing.T) {
	t.Parallel()
	const (
		claude, settings = ".claude.json", ".claude/settings.json"
		gemini, policy   = ".gemini/settings.json", ".gemini/policies/a.toml"
		opencode, zed    = ".config/opencode/opencode.json", ".config/zed/settings.json"
		asks             = "(asks before: *)"
		free             = "!asks before"
	)
	deny := func(rule string) string { return encode(denying(rule)) }
	hook := func(matcher string) string { return `{"hooks": {"PreToolUse": [{"matcher": "` + matcher + `"}]}}` }
	for _, c := range []struct{ servers, file, content, want string }{
		{claude, settings, deny("mcp__*wipe*"), asks},
		{claude, settings, deny("*"), asks},
		{claude, settings, deny("Bash(rm *)"), free},
		{claude, settings, deny("mcp__db__drop"), free},
		{claude, settings, hook("mcp__db__.*"), asks},
		{claude, settings, hook(""), asks},
		{claude, settings, hook("Edit|Write"), free},
		{claude, settings, `{"permissions": `, asks},
		{claude, "other/" + settings, deny("mcp__db__drop"), asks},
		{claude, "other/" + settings, deny("mcp__mail__send"), free},
		{gemini, policy, "[[rule]]\nmcpName = 'db'\ntoolName = 'drop'\ndecision = 'deny'", asks},
		{gemini, policy, "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'", free},
		{gemini, ".gemini/mcp-server-enablement.json", `{"db": {"enabled": false}}`, asks},
		{gemini, gemini, `{"mcp": {"excluded": ["DB"]}}`, "disabled by"},
		{gemini, gemini, `{"mcp": {"allowed": []}}`, "!disabled"},
		{".cursor/mcp.json", ".cursor/cli-config.json", deny("Mcp(db:drop)"), asks},
		{zed, zed, `{"agent": {"profiles": {"mine": {"enable_all_context_servers": false}}}}`, asks},
		{opencode, opencode, `{"agent": {"build": {"tools": {"db_drop": false}}}}`, asks},
		{opencode, opencode, `{"permission": {"bash": {"rm *": "deny"}}}`, free},
	} {
		t.Run(c.file+c.content, func(t *testing.T) {
			u := newUser(t)
			servers := object{"mcpServers": object{"db": object{"command": "c"}}}
			if c.servers == claude {
				servers["projects"] = object{u.home + "/other": object{}}
			}
			if c.file == c.servers {
				c.content = strings.TrimSuffix(encode(servers), "}") + "," + c.content[1:]
			}
			testkit.Write(t, u.home+"/"+c.servers, encode(servers))
			testkit.Write(t, u.home+"/"+c.file, c.content)
			plan := u.ok("import", "--dry-run")
			testkit.Contains(t, plan, "db: ", c.want)
			if c.want == asks {
				_, reason, _ := strings.Cut(plan, "not carried over")
				testkit.Contains(t, reason, c.file)
			}
		})
	}
}

func TestImportKeepsARuleThatSpellsADotAsAnUnderscore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	listing := testkit.Write(t, u.home+"/tools.json", `{"tools": [{"name": "db.drop", "inputSchema": {"type": "object"}}]}`)
	testkit.Write(t, u.home+"/.claude.json", encode(object{"mcpServers": object{"s": u.fake("-listing", listing)}}))
	testkit.Write(t, u.home+"/.claude/settings.json", encode(denying("mcp__s__db_drop")))
	u.ok("import")
	u.start("call", "s__db.drop").exits(1, "excludeTools")
}

func TestAClientsOwnConnectionIsNotBoundByWhatItEnforces(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	entry := set(set(set(u.fake(), "askTools", []string{"*"}), "excludeTools", []string{"big"}), "enforcedBy", "claude")
	u.configure(object{"a": entry}, rules("ask", "a__env"))
	open := func(client string, args ...string) *sdkClient {
		target := append([]string{filepath.Join(binDir, "mcpbridge"), "mcp"}, args...)
		return u.with("MCPBRIDGE_CLIENT="+client).startClient(goClient(t), target)
	}
	own := open("claude", "a")
	testkit.Contains(t, own.call("write", object{"tag": "own"}), "did own")
	testkit.Contains(t, own.do("tools", "{}"), "big")
	testkit.Contains(t, own.call("env", object{}), "!HOME=")
	other := open("codex", "a")
	testkit.Contains(t, other.call("write", object{"tag": "other"}), "!did other")
	testkit.Contains(t, other.do("tools", "{}"), "echo", "!big")
	testkit.Contains(t, open("claude").call("a__write", object{"tag": "merged"}), "!did merged")
	u.start("call", "a__write").exits(1, "a__*")
}

func TestConnectLeavesAClientsRulesToItAndBindsOthers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	servers := encode(object{"mcpServers": object{"a": u.fake()}})
	file := testkit.Write(t, u.home+"/.claude.json", servers)
	testkit.Write(t, u.home+"/.claude/settings.json", encode(denying("mcp__*wipe*")))
	u.start("connect", "claude", "--yes").exits(0, "mcp__*wipe*")
	u.start("call", "a__write").exits(1, "a__*")

	stub := testkit.Decode[struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}](t, testkit.Read(file)).MCPServers["a"]
	target := append([]string{stub.Command}, stub.Args...)
	own := u.with("MCPBRIDGE_CLIENT="+stub.Env["MCPBRIDGE_CLIENT"]).startClient(goClient(t), target)
	testkit.Contains(t, own.call("write", object{"tag": "own"}), "did own")
	u.ok("disconnect", "claude", "--yes")
	testkit.Equal(t, testkit.Read(file), servers)
}
