package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAddTakesOtherClientsLines(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:1/mcp"
	for line, want := range map[string]string{
		"x npx -y foo":                         `{"args":["-y","foo"],"command":"npx"}`,
		"-t stdio -e A=1 x -e B=2 C=3 -- run":  `{"command":"run","env":{"A":"1","B":"2","C":"3"}}`,
		"x docker run -e A=1 image -s user":    `{"args":["run","-e","A=1","image"],"command":"docker"}`,
		"x run --env A=1":                      `{"command":"run","env":{"A":"1"}}`,
		"x -- run --env A=1":                   `{"args":["--env","A=1"],"command":"run"}`,
		"x python app -- --port 1":             `{"args":["app","--port","1"],"command":"python"}`,
		"x --cwd /srv node app.js --help":      `{"args":["app.js","--help"],"command":"node","cwd":"/srv"}`,
		"--transport http x " + url:            `{"url":"` + url + `"}`,
		"x --url " + url + " --scope user":     `{"url":"` + url + `"}`,
		"x " + url + " -t sse -H Key:value":    `{"headers":{"Key":"value"},"type":"sse","url":"` + url + `"}`,
		"x npx mcp-remote " + url + " --debug": `{"args":["mcp-remote","` + url + `","--debug"],"command":"npx"}`,
	} {
		t.Run(line, func(t *testing.T) {
			u := newUser(t)
			u.ok(strings.Fields("add --no-check " + line)...)
			written := testkit.Decode[struct{ MCPServers object }](t, testkit.Read(u.config))
			testkit.Equal(t, encode(written.MCPServers["x"]), want)
		})
	}
	u := newUser(t)
	for line, want := range map[string]string{
		"x":                       "a URL or a command",
		"x -t http npx":           "needs a URL",
		"x -t ws " + url:          "stdio, http or sse",
		"x -s all run":            "user, project or local",
		"x --project -s user run": "exclude each other",
		"x --url " + url + " run": "follows the URL",
		"x --bogus run":           "unknown flag",
	} {
		u.start(strings.Fields("add --no-check "+line)...).exits(2, want)
	}
	testkit.Equal(t, testkit.Read(u.config), "")
}

func (u *user) addFake(words ...string) *process {
	command, args := fakemcp.Command("-scratch", u.home)
	return u.start(append(append(append([]string{"add"}, words...), "--", command), args...)...)
}

func TestAddSaysWhetherTheServerStarts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.addFake("quiet", "--no-check").exits(0, "!Starting")
	u.started(0)
	u.addFake("good").exits(0, "It starts, and offers big, ", "mcpbridge tools good")
	u.started(1)
	u.start("add", "bad", "sh", "-c", "echo no token >&2; exit 3").exits(0, "exit status 3", "no token", "remove bad")
	u.start("add", "unset", "-e", "A=${UNSET}", "true").exits(0, "UNSET is not set")
	u.start("doctor").exits(1, "logs bad", "!logs unset", "!restart unset")

	u.start("add", "locked", newGuarded(t).URL+"/mcp").exits(0, "mcpbridge login locked")
}

func TestAddAndEnableStartNothingUntrusted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	cloned := object{"theirs": u.fake(), "off": set(u.fake(), "disabled", true)}
	testkit.Write(t, u.dir+"/.mcp.json", encode(object{"mcpServers": cloned}))
	u.addFake("mine", "-s", "project").exits(0, "not trusted", "mcpbridge trust")
	u.addFake("theirs").exits(0, "takes its place")
	u.start("enable", "off").exits(2, "add --project")
	u.start("enable", "off", "--project").exits(0, "not trusted")
	u.start("tools").exits(0, "was skipped")
	u.started(0)

	u.ok("trust", "--yes")
	u.ok("disable", "off", "--project")
	u.start("tools").exits(0, "mine__echo", "!off__echo", "!was skipped")
	u.ok("enable", "off", "--project")
	u.ok("call", "off__env")
}

func TestEnableAndDisableKeepTheLayout(t *testing.T) {
	t.Parallel()
	const file = `{"mcpServers": { // mine
	"a": { // slow
		// pinned
		"command": "a",
	},
	"b": {"command": "b"},
	"c": {"command": "c", "enabled": true /* for now */},
}}
`
	u := newUser(t)
	testkit.Write(t, u.config, file)
	for _, name := range []string{"a", "b", "c", "a"} {
		u.ok("disable", name)
	}
	disabled := strings.NewReplacer("slow\n", "slow\n\t\t\"disabled\": true,\n",
		`{"command": "b"`, `{"disabled": true, "command": "b"`, `"enabled": true`, `"enabled": false`).Replace(file)
	testkit.Equal(t, testkit.Read(u.config), disabled)
	u.ok("enable", "c")
	testkit.Equal(t, testkit.Read(u.config), strings.Replace(disabled, `"enabled": false`, `"enabled": true`, 1))
	testkit.Equal(t, u.ok("__complete", "enable", ""), "a\nb\n:4\n")
	u.start("disable", "d").exits(2, "there are: a, b, c")
}

func TestImportChoosesServers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	testkit.Write(t, u.home+"/.cursor/mcp.json",
		`{"mcpServers": {"one": {"command": "1"}, "two": {"command": "2"}, "three": {"command": "3"}}}`)
	u.start("import", "--server", "four").exits(2, "there are: one, three, two")
	u.start("import", "--pick").exits(2, "needs a terminal")
	u.ok("import", "--server", "two")
	testkit.Contains(t, testkit.Read(u.config), `"two"`, `!"one"`, `!"three"`)

	p := u.terminal("import", "--pick")
	p.expect("Add one? [y/N]", "n\r")
	p.expect("Add three? [y/N]", "y\r")
	p.expect("Added 1", "")
	p.exits(0)
	testkit.Contains(t, testkit.Read(u.config), `!"one"`, `"three"`)
}
