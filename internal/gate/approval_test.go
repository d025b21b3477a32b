package gate_test

import (
	"context"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func modelSession(c *tool.Caller) *gate.Session {
	return &gate.Session{Caller: c, Authority: tool.Authority{OfferedAll: true}}
}

func decisionOnWrite(t *testing.T, g *gate.Gate, session *gate.Session) tool.Decision {
	return g.Call(t.Context(), session, gate.Request{Name: "db__write"}).Record.Decision
}

func TestWhichRuleDecides(t *testing.T) {
	all := []string{"db__*"}
	for name, c := range map[string]struct {
		rules, profile tool.Permissions
		caller         tool.Caller
		want           tool.Decision
	}{
		"allow":                               {rules: tool.Permissions{Allow: all}, want: tool.Allowed},
		"allow takes no bare glob":            {rules: tool.Permissions{Allow: []string{"wr*"}}, want: tool.Unapproved},
		"allow takes the only tool of a name": {rules: tool.Permissions{Allow: []string{"write"}}, want: tool.Allowed},
		"deny takes a bare name":              {rules: tool.Permissions{Deny: []string{"wr*"}}, want: tool.Denied},
		"ask beats allow":                     {rules: tool.Permissions{Allow: all, Ask: all}, want: tool.Unapproved},
		"deny beats ask":                      {rules: tool.Permissions{Ask: all, Deny: all}, want: tool.Denied},
		"yes":                                 {caller: tool.Caller{Yes: true}, want: tool.Assumed},
		"ask beats yes": {
			rules:  tool.Permissions{Ask: all},
			caller: tool.Caller{Yes: true},
			want:   tool.Unapproved,
		},
		"a profile's ask beats its caller's allow": {
			profile: tool.Permissions{Ask: all},
			caller:  tool.Caller{Profile: "ci", Allow: all},
			want:    tool.Unapproved,
		},
		"a profile's allow is for its callers only": {profile: tool.Permissions{Allow: all}, want: tool.Unapproved},
		"a glob that is not valid": {
			caller: tool.Caller{Yes: true, Deny: []string{"["}},
			want:   tool.Invalid,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := gate.New(gate.Options{})
			g.Apply(gate.Config{
				Entries: map[string]gate.Entry{"db": &gate.Server{Name: "db", Source: new(database)}},
				Policy:  policyOf(c.rules, map[string]gate.Profile{"ci": {Permissions: c.profile}}),
			})
			testkit.Equal(t, decisionOnWrite(t, g, modelSession(&c.caller)), c.want)
		})
	}
}

type grantSet map[tool.Grant]bool

func (s grantSet) Has(grant tool.Grant) bool { return s[grant] }

func (s grantSet) Add(grant tool.Grant) error {
	s[grant] = true
	return nil
}

func answering(choice tool.Choice) *tool.Caller {
	approve := func(context.Context, tool.Approval) (tool.Answer, error) { return tool.Answer{Choice: choice}, nil }
	return &tool.Caller{Approve: approve}
}

func TestWhatAnAlwaysHoldsFor(t *testing.T) {
	for name, c := range map[string]struct {
		identity string
		rules    tool.Permissions
		want     tool.Decision
	}{
		"the same program":               {identity: "first", want: tool.Remembered},
		"another program under the name": {identity: "second", want: tool.Unapproved},
		"a later ask rule":               {"first", tool.Permissions{Ask: []string{"write"}}, tool.Unapproved},
	} {
		t.Run(name, func(t *testing.T) {
			g := gate.New(gate.Options{Grants: grantSet{}})
			apply := func(identity string, rules tool.Permissions) {
				server := &gate.Server{Name: "db", Source: new(database), Identity: identity}
				g.Apply(gate.Config{Entries: map[string]gate.Entry{"db": server}, Policy: policyOf(rules, nil)})
			}
			apply("first", tool.Permissions{})
			testkit.Equal(t, decisionOnWrite(t, g, modelSession(answering(tool.Always))), tool.Approved)
			apply(c.identity, c.rules)
			testkit.Equal(t, decisionOnWrite(t, g, modelSession(new(tool.Caller))), c.want)
		})
	}
}

func TestADenialDuringTheQuestionBeatsTheYes(t *testing.T) {
	db := new(database)
	g := guard(gate.New(gate.Options{}), db, tool.Permissions{})
	approve := func(context.Context, tool.Approval) (tool.Answer, error) {
		guard(g, db, tool.Permissions{Deny: []string{"write"}})
		return tool.Answer{Choice: tool.Once}, nil
	}
	testkit.Equal(t, decisionOnWrite(t, g, modelSession(&tool.Caller{Approve: approve})), tool.Denied)
	testkit.Equal(t, len(db.ran), 0)
}

func TestAPanicInTheRecorderLeavesTheResult(t *testing.T) {
	g := gate.New(gate.Options{Record: func(tool.Record) { panic("a bug") }})
	guard(g, new(database), tool.Permissions{})
	ending := g.Call(t.Context(), userSession(), gate.Request{Name: "db__read"})
	testkit.Contains(t, ending.Result, "done")
}
