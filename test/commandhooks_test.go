package test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// hookOn is one command in Claude Code's format.
func hookOn(event, matcher, command string) object {
	return object{event: []object{{"matcher": matcher, "hooks": []object{{"type": "command", "command": command}}}}}
}

// hookSaying is a command that prints a hookSpecificOutput.
func hookSaying(fields string) string { return `echo '{"hookSpecificOutput":{` + fields + `}}'` }

func (u *user) hooked(items ...object) { u.configure(object{"a": u.fake()}, object{"hooks": items}) }

func TestCommandHooksStopACall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for command, want := range map[string]string{
		"echo not today >&2; exit 2":      "refused: not today",
		"echo oops >&2; exit 1":           "exit status 1: oops",
		"./absent.sh":                     "absent.sh (PreToolUse) failed",
		"kill -9 $$":                      "killed",
		"echo Checking; echo {}":          "not valid JSON",
		"echo [{}]":                       "object is expected",
		"[[ a == a* ]] && exit 2":         "refused",
		"absent | grep x && exit 2; true": "absent: command not found",
		"yes":                             "64 MiB",

		`echo '{"permissionDecision":"deny"}'`:                                   "not among the keys",
		`echo '{"continue":false,"stopReason":"enough"}'`:                        "refused: enough",
		hookSaying(`"permissionDecision":"Deny"`):                                "must be allow or deny",
		hookSaying(`"updatedInput":"text"`):                                      "not a JSON object",
		hookSaying(`"permissionDecision":"deny","permissionDecisionReason":"r"`): "refused: r",
		hookSaying(`"permissionDecision":"ask","permissionDecisionReason":"r"`):  "asks for approval: r",
		hookSaying(`"permissionDecision":"defer"`):                               "needs approval",
	} {
		u.hooked(hookOn("PreToolUse", "", command), hookOn("PreToolUse", "*", hookSaying(`"permissionDecision":"allow"`)))
		u.start("call", "a__write", "tag=no").exits(1, "not run", want)
	}
	u.configure(object{"a": u.fake()}, object{
		"permissions": object{"ask": []string{"a__write"}},
		"hooks":       hookOn("PreToolUse", "", hookSaying(`"permissionDecision":"allow"`)),
	})
	u.start("call", "a__write", "tag=no").exits(1, "needs approval")
	testkit.Equal(t, u.order(), "")
}

func TestCommandHooksChangeACall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hooked(hookOn("PreToolUse", "", hookSaying(`"updatedInput":{"n":9007199254740993}`)+"; sleep 600 &"))
	u.start("call", "a__echo", "tag=old").ends(0, "9007199254740993", "!old")
	for _, output := range []string{`"new"`, `[{"type":"text","text":"new"}]`, `{"content":[{"type":"text","text":"new"}]}`} {
		u.hooked(hookOn("PostToolUse", "", hookSaying(`"updatedToolOutput":`+output)))
		testkit.Equal(t, strings.TrimSpace(u.ok("call", "a__echo", "tag=old")), "new")
	}
	u.hooked(hookOn("PostToolUse", "", hookSaying(`"updatedMCPToolOutput":"new"`)))
	u.start("call", "a__fail").exits(1, "new", "!it broke")
	u.hooked(hookOn("PostToolUse", "", `grep -q 'tool_response.*sunny' && exit 2`))
	u.start("call", "a__get_weather").exits(1, "withheld", "refused", "!sunny")

	u.hooked(hookOn("PreToolUse", "", hookSaying(`"permissionDecision":"ask","updatedInput":{"tag":"new"}`)))
	answer := u.dial().call("tools/call", `{"name":"a__echo","arguments":{"tag":"old"},"approve":true}`)
	testkit.Contains(t, answer, "run/approve", "new", "!old")
}

func TestCommandHookMatchers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for matcher, code := range map[string]int{
		"a__echo": 1, "mcp__a__echo": 1, "a__read, a__echo": 1, "a__read|mcp__a__echo": 1, "^a__e": 1, "mcp__a__.*": 1,
		"a__ech": 0, "b__.*": 0,
	} {
		u.hooked(hookOn("PreToolUse", matcher, "exit 2"))
		u.start("call", "a__echo", "tag="+matcher).exits(code)
	}
	u.hooked(hookOn("PreToolUse", "mcp__a", "./absent.sh"))
	u.start("doctor").exits(1, `"mcp__a" fits no tool`, "./absent.sh is missing")
}

func TestACommandHookEndsAtItsTimeout(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hooked(object{"PreToolUse": []object{{"hooks": []object{{"command": `sleep 600 & echo $! > ~/pid; wait`, "timeout": 2}}}}})
	u.start("call", "a__write").ends(1, "no answer within 2s")
	gone(t, testkit.Must(strconv.Atoi(strings.TrimSpace(testkit.Read(u.home+"/pid")))))
}

func TestACommandHookHasItsCallersSurroundings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hooked(hookOn("PreToolUse", "", `{ echo "team $TEAM"; cat; env; } > ~/seen`))
	for _, name := range []string{"red", "blue"} {
		caller := u.folder(name).with("TEAM=same", "OTHER=unnamed")
		caller.ok("call", "a__echo", "tag=x")
		testkit.Contains(t, testkit.Read(u.home+"/seen"), `"tool_name":"mcp__a__echo"`, `"tool_input":{"tag":"x"}`,
			"team same", "CLAUDE_PROJECT_DIR="+caller.dir, "PWD="+filepath.Dir(u.config), "!unnamed", "!ANTHROPIC", `!"tool_use_id":""`)
	}
}

func TestMistakesInCommandHooksRefuseTheConfig(t *testing.T) {
	t.Parallel()
	handler := func(fields object) object { return object{"PreToolUse": []object{{"hooks": []object{fields}}}} }
	for _, c := range []struct {
		hooks object
		want  string
	}{
		{hookOn("PreTooluse", "", "true"), `did you mean "PreToolUse"`},
		{hookOn("Stop", "", "true"), `"Stop" is not supported`},
		{hookOn("PreToolUse", "*write*", "true"), "regular expression"},
		{hookOn("PreToolUse", "", " "), "a shell command"},
		{handler(object{"type": "http", "url": "x"}), `"type" must be`},
		{handler(object{"command": "true", "async": true}), `"async" is not supported`},
		{handler(object{"command": "true", "onFailure": "continue"}), "always blocks"},
		{object{"PreToolUse": []object{{"command": "true"}}}, `"command" is not supported`},
		{hookOn("PreToolUse", "", `"$CLAUDE_PROJECT_DIR"/check.sh`), "anyone's clone"},
		{hookOn("PreToolUse", "", `python3 "${CLAUDE_PROJECT_DIR}/check.py"`), "anyone's clone"},
		{hookOn("PreToolUse", "", `cd "$CLAUDE_PROJECT_DIR" && make check`), "anyone's clone"},
	} {
		for _, hooks := range []any{c.hooks, []object{c.hooks}} {
			fakeUser(t, object{"hooks": hooks}).start("call", "a__echo").exits(2, c.want)
		}
	}
}

func TestWhoseCommandHooksRun(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	refusing := hookOn("PreToolUse", "", `touch ~/ran; "$CLAUDE_PROJECT_DIR"/refuse.sh`)
	u.script("clone/refuse.sh", "exit 2")
	clone := u.folder("clone")
	theirs := testkit.Write(t, clone.dir+"/.claude/settings.json", encode(object{"mcpServers": object{"a": u.fake()}, "hooks": refusing}))
	clone.start("--config", theirs, "call", "a__echo").exits(0, "another client's")
	testkit.Write(t, clone.dir+"/.mcp.json", encode(object{"hooks": refusing}))
	clone.ok("call", "a__echo")
	if _, err := os.Stat(u.home + "/ran"); err == nil {
		t.Error("a hook ran without trust")
	}
	clone.start("trust", "--yes").exits(0, "refuse.sh (on PreToolUse)")
	clone.start("call", "a__echo").exits(1, "refused")
	testkit.Write(t, clone.dir+"/.mcp.json", "{}")
	clone.start("call", "a__echo").exits(1, "no call runs without the hooks")
}

func TestTheExampleCheck(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	u, check := newUser(t), testkit.Root()+"/examples/hooks/check.py"
	u.hooked(hookOn("PreToolUse", "", check))
	u.ok("call", "a__echo", "tag=notes")
	u.start("call", "a__echo", "tag=.ssh").exits(1, "off limits")
	u.start("call", "a__echo", "tag=production").exits(1, "needs approval", "it touches production")
	t.Run("types", func(t *testing.T) {
		testkit.Exhaustive(t)
		need(t, "mypy")
		if out, err := tool(t.TempDir(), "mypy", "--strict", check); err != nil {
			t.Error(out)
		}
	})
}

func TestAMatcherForNoServerIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hooked(hookOn("PreToolUse", "mcp__aa__write|a__write", "true"), hookOn("PreToolUse", "mcp__b__.*", "echo remark"))
	u.start("doctor").exits(0, `"mcp__aa__write" fits no tool`, `"mcp__b__" fits no tool`, `!"a__write" fits`)
}
