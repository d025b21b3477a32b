package test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// withProfiles gives the user the fake servers a and secret.
func (u *user) withProfiles(profiles object) *user {
	u.configure(object{"a": u.fake(), "secret": u.fake()}, object{"profiles": profiles})
	return u
}

func onlyA() object { return object{"servers": []string{"a"}} }

func TestAProfileNarrowsEveryCommand(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": u.fake(), "secret": set(u.fake(), "colour", "red")}, object{
		"permissions": object{"deny": []string{"a__fail"}},
		"profiles": object{
			"ci":   set(onlyA(), "permissions", object{"allow": []string{"a__fail"}, "deny": []string{"a__env"}}),
			"none": object{"servers": []string{}},
		},
	})
	u.start("tools", "--profile", "ci").exits(0, "a__echo", "!secret", "!a__env", "!a__fail")
	u.start("tools", "--profile", "none").exits(0, "!__echo")
	u.start("tools", "--profile", "ci", "--server", "b").exits(2, "there are: a", "!secret")
	u.start("search", "echo", "--profile", "ci").exits(0, "a__echo", "!secret")
	u.start("status", "--json", "--profile", "ci").exits(0, `"a"`, "!secret")
	u.start("call", "secret__echo", "--profile", "ci").exits(2, "no tool is named")
	u.piping(useBlock("secret__echo", "{}")).start("exec", "--profile", "ci").exits(0, "no tool is named")
	for _, command := range [][]string{{"tools"}, {"status"}, {"call", "a__echo"}, {"ask", "go"}, {"token"}} {
		u.start(append(command, "--profile", "cj")...).exits(2, `no profile is named "cj"`, "ci, none")
		u.start(append(command, "--profile", "")...).exits(2, "give a profile's name")
	}
	u.start("__complete", "ask", "--profile", "").exits(0, "ci\nnone\n")

	socket := u.dial()
	testkit.Contains(t, socket.call("doctor", `{"profile":"ci"}`), "server a", "!secret")
	testkit.Contains(t, socket.call("reload", `{"profile":"ci","restart":["secret"]}`), "has no server")
	testkit.Contains(t, socket.call("status", `{"profile":"ci","all":true}`), "exclude each other")

	u.ok("call", "a__echo", "--profile", "ci")
	u.ok("call", "a__env")
	testkit.Eventually(t, "the call in the log", func() bool {
		return strings.Contains(u.ok("calls", "--json"), "a__env")
	})
	u.start("calls", "--profile", "ci").exits(0, "cli:ci", "a__echo", "!a__env")
}

func TestMistakesInAProfile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for want, profile := range map[string]object{
		`did you mean "servers"`:    {"server": []string{"a"}},
		`did you mean "deny"`:       {"permissions": object{"denny": []string{"*"}}},
		`did you mean "maxCost"`:    {"limits": object{"maxcost": 1}},
		`unknown key "deny"`:        {"deny": []string{"*"}},
		"limits.timeout holds for":  {"limits": object{"timeout": "1s"}},
		"maxCost must be above 0":   {"limits": object{"maxCost": 0}},
		`"servers" must be a list`:  {"servers": "a"},
		`"token" is empty`:          {"token": " "},
		"have the same token":       {"token": "taken"},
		"the daemon's own token":    {"token": "the-token"},
		`"model" is the loop's own`: {"request": object{"model": "opus"}},
	} {
		u.withProfiles(object{"ci": profile, "other": object{"token": "taken"}})
		u.start("tools", "--no-daemon").exits(2, want, `"ci"`)
	}
	u.withProfiles(object{"ci": object{"servers": []string{"a", "typo"}}})
	u.start("tools", "--no-daemon", "--profile", "ci").exits(0, `no server is named "typo"`, "a__echo")
}

func TestAConversationKeepsItsProfile(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"all": object{}, "ci": object{
		"servers": []string{"a"},
		"model":   "haiku",
		"system":  "Be brief.",
		"request": object{"metadata": object{"user_id": "ci"}},
		"betas":   []string{"compact-2026-01-12"},
		"limits":  object{"maxTokens": 500},
	}})
	u.start("ask", "go", "--profile", "ci", "--max-tokens", "9000").exits(0, `limits of profile "ci"`)
	testkit.Contains(t, u.lastRequest().Model, "haiku")
	testkit.Contains(t, u.sentField("system"), "Be brief.")
	testkit.Contains(t, u.sentField("tools"), "a__echo", "!secret")
	testkit.Contains(t, u.sentBetas(), "compact-2026-01-12")
	testkit.Equal(t, u.sentField("metadata"), `{"user_id":"ci"}`)
	testkit.Equal(t, u.sentField("max_tokens"), "500")

	u.ok("ask", "-c", "again", "--max-tokens", "9000")
	testkit.Equal(t, u.sentField("max_tokens"), "500")
	u.ok("ask", "-c", "again", "--max-tokens", "100")
	testkit.Equal(t, u.sentField("max_tokens"), "100")
	u.start("ask", "-c", "again", "--profile", "all").exits(2, `did not begin under profile "all"`)
	u.withProfiles(object{})
	u.start("ask", "-c", "again").exits(2, `no profile is named "ci"`)
}

func TestAProjectOnlyNarrowsTheUsersProfile(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": set(onlyA(), "limits", object{"maxTokens": 500})})
	project := u.project("project", object{}, object{"profiles": object{
		"own": object{"servers": []string{"secret"}},
		"ci": object{
			"servers":     []string{"a", "secret"},
			"permissions": object{"allow": []string{"*"}, "deny": []string{"a__env"}},
			"limits":      object{"maxTokens": 9000},
			"token":       "from-the-project",
		},
	}})
	project.start("tools", "--profile", "own").exits(0, "secret__echo", "!a__echo")
	project.start("tools", "--profile", "ci").exits(0, "a__echo", "!secret__", "!a__env", `"permissions.allow", "token"`)
	testkit.Contains(t, project.ok("token", "--profile", "ci"), "mcpb_")
	project.ok("ask", "go", "--profile", "ci")
	testkit.Equal(t, u.sentField("max_tokens"), "500")

	file := project.dir + "/.mcp.json"
	testkit.Write(t, file, testkit.Read(file)+"\n")
	project.start("tools", "--profile", "ci").exits(0, "a__echo", "!a__env")
	project.start("tools", "--profile", "own").exits(2, "no profile is named")
	project.start("trust", "--yes").exits(0, "profile own", "!from-the-project")
}

func TestAProfileGetsOnlyItsOwnNotices(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": onlyA(), "other": object{"servers": []string{"a", "typo"}}})
	for _, command := range []string{"tools", "status"} {
		u.start(command, "--profile", "ci").exits(0, "the config needs a look", "!typo")
		u.start(command, "--profile", "other").exits(0, "typo", "!needs a look")
	}
	u.withProfiles(object{"ci": onlyA(), "other": object{"server": []string{"a"}}})
	u.start("tools", "--profile", "ci").exits(0, "the config needs a look", "!not reloaded")
	u.start("tools", "--profile", "other").exits(0, "not reloaded", `did you mean "servers"`)
}

func TestTokensOfProfiles(t *testing.T) {
	t.Parallel()
	profiles := object{"made": onlyA(), "given": object{"token": "ci-${CI_TOKEN}"}}
	u := newUser(t).withProfiles(profiles)
	u.start("token", "--profile", "given").exits(2, "${CI_TOKEN} has no value")
	u.with("CI_TOKEN=").start("token", "--profile", "given").exits(2, "${CI_TOKEN} has no value")
	made := u.ok("token", "--profile", "made")
	info := testkit.Must(os.Stat(u.home + "/.local/state/mcpbridge/profile-tokens.json"))
	testkit.Equal(t, info.Mode().Perm(), 0o600)

	u.with("CI_TOKEN=of-the-service").serve()
	testkit.Equal(t, u.ok("token", "--profile", "given"), "ci-of-the-service\n")
	testkit.Equal(t, u.ok("token", "--profile", "made"), made)

	u.withProfiles(object{}).start("token", "--profile", "made").exits(2, "no profile is named")
	testkit.Equal(t, u.withProfiles(profiles).ok("token", "--profile", "made"), made)

	rotated := u.ok("token", "--profile", "made", "--rotate")
	testkit.Contains(t, rotated, "mcpb_", "!"+made)
	testkit.Equal(t, u.ok("token", "--profile", "made"), rotated)
	u.start("token", "--profile", "given", "--revoke").exits(2, "change or remove it there")
	u.withProfiles(object{}).ok("token", "--profile", "made", "--revoke")
	u.stateLacks(strings.TrimSpace(rotated))
}

var storedID = regexp.MustCompile(`id \\"([A-Z2-7]{26})\\"`)

func TestAProfileReadsOnlyItsOwnResults(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"one": onlyA(), "two": onlyA()})
	store := func(flags ...string) string {
		answer := u.piping(useBlock("a__big", `{"tag":"x","n":100000}`)).ok(append([]string{"exec"}, flags...)...)
		return "id=" + storedID.FindStringSubmatch(answer)[1]
	}
	users, ones := store(), store("--profile", "one")
	u.ok("call", "bridge__read_result", ones, "--profile", "one")
	u.ok("call", "bridge__read_result", ones)
	u.start("call", "bridge__read_result", ones, "--profile", "two").exits(1, "no stored result")
	u.start("call", "bridge__read_result", users, "--profile", "one").exits(1, "no stored result")
}

func TestAShortenedPageKeepsItsOrigin(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	first := storedID.FindStringSubmatch(u.piping(useBlock("a__big", `{"tag":"x","n":100000}`)).ok("exec"))[1]
	// So many pages in one turn leave the last ones little room.
	var reads []object
	for _, id := range strings.Split("abcdefghijklmnopqrstuvwxyz", "") {
		input := object{"id": first}
		reads = append(reads, object{"type": "tool_use", "id": id, "name": "bridge__read_result", "input": input})
	}
	page := "id=" + storedID.FindStringSubmatch(u.piping(encode(reads)).ok("exec"))[1]
	u.ok("call", "bridge__read_result", page)
	u.start("call", "bridge__read_result", page, "--deny", "a__big").exits(1, "a__big")
}

func TestAProfileLetsTheModelWrite(t *testing.T) {
	t.Parallel()
	u := newUser(t).withProfiles(object{"ci": object{"permissions": object{"allow": []string{"a__write"}}}})
	u.play(standin.Use("a__write", `{"tag":"ci"}`), done)
	u.ok("ask", "go", "--profile", "ci")
	testkit.Equal(t, u.order(), "start ci, end ci")
}

func TestTheBridgeIsNotItsOwnServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	testkit.Equal(t, os.Symlink(binDir+"/mcpbridge", u.home+"/alias"), nil)
	u.start("add", "me", "--", u.home+"/alias", "mcp").exits(2, "the bridge itself")

	servers := object{"a": u.fake(), "me": object{"command": "mcpbridge", "args": []string{"mcp"}}}
	theirs := testkit.Write(t, u.home+"/theirs.json", encode(object{"mcpServers": servers}))
	u.start("import", "--yes", theirs).exits(0, "the bridge itself")
	testkit.Contains(t, testkit.Read(u.config), `"a"`, `!"me"`)

	u.configure(object{"me": object{"command": "${PROGRAM}", "args": []string{"mcp"}}}, nil)
	testkit.Contains(t, u.with("PROGRAM=mcpbridge").statusOf("me").Error, "the bridge itself")
}
