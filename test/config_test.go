package test

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/fakemcp"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestABrokenEntryFailsAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "empty": object{"url": ""}}, nil)
	cause := u.config + `: server "empty": its "url" is empty; fill it in`

	u.ok("call", "a__echo")
	testkit.Equal(t, u.statusOf("empty").State, "failed")
	testkit.Contains(t, u.statusOf("empty").Error, cause)
	u.start("call", "empty__echo").exits(1, cause)
	testkit.Contains(t, u.doctorsErrors(), cause)
}

func (u *user) doctorsErrors() (messages string) {
	type report struct {
		Findings []struct{ Level, Message string }
	}
	p := u.start("doctor", "--json")
	p.exits(1)
	for _, finding := range testkit.Decode[report](u.t, p.stdout.String()).Findings {
		if finding.Level == "error" {
			messages += finding.Message + "\n"
		}
	}
	return messages
}

func TestAnEditThatBreaksAnEntryStopsOnlyThatServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
	a := u.pidOf("a")
	b := u.pidOf("b")

	misspelt := set(u.fake(), "exludeTools", []string{"write"})
	u.configure(object{"a": u.fake(), "b": misspelt}, object{"permissions": object{"deny": []string{"a__write"}}})
	u.start("call", "b__write").exits(1, `did you mean "excludeTools"`)
	testkit.Contains(t, u.ok("tools"), "a__echo", "!a__write")
	same(t, "the other server", a, u.pidOf("a"))
	gone(t, b)

	u.configure(object{"a": u.fake(), "b": u.fake()}, object{"permissions": object{"deny": "a__write"}})
	u.start("tools").exits(0, "keeps the one it had", "!a__write")

	u.configure(object{"a": u.fake(), "b": u.fake()}, nil)
	u.ok("call", "b__write")
}

func TestABrokenProjectEntryHidesTheUsers(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	table := u.project("table", object{"a": set(u.fake(), "allowedPaths", []string{"."})}, nil)
	table.start("call", "a__write").exits(1, `"allowedPaths" restricts it`)

	bare := u.folder("bare")
	testkit.Write(t, bare.dir+"/.mcp.json", `{"a": {"comand": "c"}}`)
	testkit.Contains(t, bare.ok("tools"), "!a__write")
	testkit.Contains(t, bare.ok("trust", "--yes"), "will not start")
	bare.start("call", "a__write").exits(1, `did you mean "command"`)
	u.started(0)
}

func TestClaudeCodesSettingsRestrictAProject(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	project := u.project("p", object{"a": u.fake(), "b": u.fake()}, nil)
	testkit.Contains(t, project.ok("tools"), "a__write", "b__echo")

	testkit.Write(t, project.dir+"/.claude/settings.local.json", `{"disabledMcpjsonServers": ["b"],
		"permissions": {"defaultMode": "plan", "deny": ["Bash(rm:*)", "mcp__a__write"], "ask": ["mcp__a__read"]}}`)
	testkit.Contains(t, project.ok("tools"), "a__echo", "!a__write", "!b__echo")
	project.start("call", "a__read").exits(1, "approval")
	testkit.Contains(t, project.ok("doctor"), "disabledMcpjsonServers")
}

func TestAShellLendsItsPathOnlyByARecord(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": object{"command": "docker-like"}}, nil)
	command, args := fakemcp.Command("-scratch", u.home)
	install := func(version string) *user {
		u.script(version+"/docker-like", "VERSION="+version+" exec "+command+" "+strings.Join(args, " "))
		return u.with("PATH="+u.home+"/"+version+":"+binDir, "DOCKER_HOST=engine-"+version)
	}
	u.start("call", "a__env").exits(1, "PATH")

	for _, version := range []string{"v1", "v2"} {
		shell := install(version)
		shell.ok("restart", "a")
		testkit.Contains(t, shell.ok("call", "a__env"), "VERSION="+version, "DOCKER_HOST=engine-"+version)
		u.start("call", "a__env").exits(1, "PATH")
	}
	install("v2").ok("doctor")
	testkit.Contains(t, u.ok("call", "a__env"), "VERSION=v2", "!DOCKER_HOST")
}
