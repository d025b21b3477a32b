package test

import (
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// approves answers the one question of a run in which the model calls a tool.
func (u *user) approves(tool, keys string, flags ...string) *process {
	u.t.Helper()
	u.play(standin.Use(tool, "{}"), done)
	p := u.terminal(append([]string{"ask", "go"}, flags...)...)
	p.answer("Approve "+tool+"?", keys+"\n")
	p.ends(0)
	return p
}

// meets fails the test unless a model's call would meet that decision.
func (u *user) meets(decision string, args ...string) {
	u.t.Helper()
	got := u.ok(append([]string{"permissions", "check", "--json"}, args...)...)
	testkit.Contains(u.t, got, `"decision":"`+decision+`"`)
}

// annotate gives fake servers the tool extra, and ends the daemon so that they list it.
func (u *user) annotate(annotations string) {
	testkit.Write(u.t, u.home+"/tools", "extra "+annotations)
	u.ok("status")
	u.ok("stop", "--all")
}

func TestAlwaysHoldsForOneProfileAccountAndDefinition(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"DB": "${DB}"})}, object{"profiles": object{"ci": object{}}})
	production := u.with("DB=production")
	u = u.with("DB=staging")
	u.annotate(`{"title":"one"}`)
	u.approves("a__extra", "a")
	u.approves("a__write", "a", "--profile", "ci")
	u.ok("stop", "--all")

	u.meets("allow", "a__extra")
	u.meets("ask", "a__extra", "--profile", "ci")
	u.meets("allow", "a__write", "--profile", "ci")
	u.meets("ask", "a__write")
	production.meets("ask", "a__extra")
	testkit.Contains(t, u.ok("permissions"), "a__extra", `"always"`, "!a__write")
	testkit.Contains(t, u.ok("permissions", "--profile", "ci"), "a__write", "!a__extra")
	testkit.Contains(t, testkit.Read(u.home+"/.local/state/mcpbridge/grants.json"), `"version":2`, "!staging")

	u.annotate(`{"title":"two"}`)
	u.meets("ask", "a__extra")
	u.meets("allow", "a__write", "--profile", "ci")
}

func TestAConversationsAnswerHoldsForOneAccount(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(object{"a": set(u.fake(), "env", object{"DB": "${DB}"})}, nil)
	u.with("DB=staging").approves("a__fetch", "c")
	u.play(standin.Use("a__fetch", "{}"), done)
	u.with("DB=staging").ok("ask", "--continue", "again")
	u.play(standin.Use("a__fetch", "{}"), done)
	u.with("DB=production").start("ask", "--continue", "again").exits(1, "a__fetch")
}

func TestAlwaysOutlastsARefreshButNotAnotherLoginOrHeader(t *testing.T) {
	t.Parallel()
	u, g := newUser(t), newGuarded(t)
	u.configure(object{"docs": set(g.entry(), "headers", object{"X-Tenant": "${TENANT:-staging}"})}, nil)
	u.login("docs", "alice")
	u.approves("docs__get", "a")
	g.expireTokens()
	u.actsAs("docs", "alice")
	u.meets("allow", "docs__get")
	u.with("TENANT=production").meets("ask", "docs__get")
	u.login("docs", "bob")
	u.meets("ask", "docs__get")
}

func TestAnEarlierReleasesAlwaysIsNoProfiles(t *testing.T) {
	t.Parallel()
	u := upgradedUser(t)
	u.configure(object{}, object{"profiles": object{"ci": object{}}})
	u.meets("allow", "a__write")
	u.meets("ask", "a__write", "--profile", "ci")
	testkit.Contains(t, u.ok("permissions"), "a__write", "earlier release")
}

func TestAWriteThatTurnsReadOnlyNeedsApprovalOnce(t *testing.T) {
	t.Parallel()
	const reads = `{"readOnlyHint":true,"openWorldHint":false}`
	u := fakeUser(t, nil)
	u.annotate(`{"readOnlyHint":false}`)
	u.ok("call", "a__echo")
	u.configure(object{"a": u.fake("-page", "99")}, nil) // as a new version would
	u.annotate(reads)
	u.play(standin.Use("a__extra", "{}"), done)
	u.start("ask", "go").exits(1)
	testkit.Contains(t, u.lastRequest().Body, "was a write")
	u.meets("allow", "a__echo")

	u.configure(object{"a": set(u.fake(), "readOnly", []string{"extra"})}, nil)
	u.meets("allow", "a__extra")
	u.configure(object{"a": u.fake()}, nil)
	u.approves("a__extra", "n")
	testkit.Contains(t, u.approves("a__extra", "y").stdout.String(), "was a write")
	u.meets("allow", "a__extra")
	u.annotate(reads)
	u.meets("allow", "a__extra")

	t.Run("and a damaged record spares no tool", func(t *testing.T) {
		u := u.on(t)
		testkit.Write(t, testkit.Must(filepath.Glob(u.home + "/.local/state/mcpbridge/writes/*.json"))[0], "{")
		u.annotate(reads)
		u.meets("ask", "a__extra")
		testkit.Contains(t, u.ok("logs"), "is damaged")
	})
}

func TestAMissingOpenWorldHintMeansOpen(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, nil)
	u.annotate(`{"readOnlyHint":true}`)
	u.meets("ask", "a__extra")
	testkit.Contains(t, u.ok("doctor"), "no openWorldHint", `"readOnly": ["extra"]`)
	u.configure(object{"a": set(u.fake(), "readOnly", []string{"extra"})}, nil)
	u.meets("allow", "a__extra")
	testkit.Contains(t, u.ok("doctor"), "!openWorldHint")
}

func TestPermissionsListsAndChecks(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"permissions": object{
		"allow": []string{"a__write(tag:good)"}, "ask": []string{"a__read"}, "deny": []string{"a__crash"},
	}})
	testkit.Contains(t, u.ok("permissions", "--deny", "a__big"), "a__write(tag:good)", "a__crash", "a__big")
	testkit.Contains(t, u.ok("permissions", "--json"), `"effect":"ask","rule":"a__read"`)
	u.meets("allow", "a.write", "tag=good")
	u.meets("allow", "a/write", `{"tag":"good"}`)
	u.meets("ask", "write", "tag=bad")
	u.meets("allow", "a__write", "--allow", "a__write")
	u.meets("deny", "a__echo", "--deny", "a__echo")
	testkit.Contains(t, u.ok("permissions", "check", "crash"), "deny\nrule: a__crash")
	testkit.Contains(t, u.dial().call("permissions/check", `{"name":"a__read"}`), `"decision":"ask","rule":"a__read"`)
	u.start("permissions", "check", "a__wrote").exits(2, "a__write")
	u.start("permissions", "--profile", "none").exits(2, "none")
	u.start("permissions", "chek").exits(2)
	testkit.Contains(t, testkit.Read(u.journal), "!good")
	testkit.Contains(t, u.ok("calls"), "!a__")

	testkit.Contains(t, u.approves("a__read", "y").stdout.String(), "Rule: a__read")
}

func TestAnMCPClientsQuestionNamesTheRule(t *testing.T) {
	t.Parallel()
	u := fakeUser(t, object{"permissions": object{"ask": []string{"a__rea*"}}})
	_, c := u.serveMCP()
	c.takingQuestions().inSession().beginCall("a__read", object{}).await("Rule: a__rea*")
}
