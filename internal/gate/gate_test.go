package gate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A database has a read and a write, and can be restarted.
type database struct {
	instance string
	ran      []string
}

var databaseTools = &tool.Listing{Tools: []tool.Tool{{Name: "read", ReadOnly: true}, {Name: "write"}}}

func (d *database) List(context.Context, tool.Need) (*tool.Listing, error) { return databaseTools, nil }

func (d *database) Call(_ context.Context, call tool.Call) (json.RawMessage, error) {
	if call.Admit != nil {
		if err := call.Admit(d.instance); err != nil {
			return nil, &tool.Failure{Err: err}
		}
	}
	d.ran = append(d.ran, call.Tool.Name)
	return tool.TextResult("done"), nil
}

func policyOf(rules tool.Permissions, profiles map[string]gate.Profile) *policy.Policy {
	return testkit.Must(policy.New(policy.Config{Permissions: rules, Profiles: profiles}))
}

func guard(g *gate.Gate, db *database, rules tool.Permissions) *gate.Gate {
	g.Apply(gate.Config{Entries: map[string]gate.Entry{"db": &gate.Server{Name: "db", Source: db}}, Policy: policyOf(rules, nil)})
	return g
}

func TestAuthority(t *testing.T) {
	both := map[string]bool{"db__read": true, "db__write": true}
	for name, c := range map[string]struct {
		authority tool.Authority
		tool      string
		want      string
	}{
		"the zero value cannot even read": {tool.Authority{}, "db__read", "invalid not-run"},
		"a model reads what it's offered": {tool.Authority{Offered: both}, "db__read", "read-only ok"},
		"a model's write needs approval":  {tool.Authority{Offered: both}, "db__write", "unapproved not-run"},
		"a user's order needs none":       {tool.Authority{Origin: tool.User}, "db__write", "direct ok"},
	} {
		t.Run(name, func(t *testing.T) {
			g := guard(gate.New(gate.Options{}), new(database), tool.Permissions{})
			session := &gate.Session{Caller: new(tool.Caller), Authority: c.authority}
			record := g.Call(t.Context(), session, gate.Request{Name: c.tool}).Record
			testkit.Equal(t, fmt.Sprint(record.Decision, " ", record.Outcome), c.want)
		})
	}
}

func userSession() *gate.Session {
	return &gate.Session{Caller: new(tool.Caller), Authority: tool.Authority{Origin: tool.User}}
}

func TestAWriteWaitsForItsTurnToCount(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*gate.Gate, *database, *gate.Batch)
		want string
	}{
		"committed": {func(_ *gate.Gate, _ *database, b *gate.Batch) { b.Commit() }, "read write"},
		"voided":    {func(_ *gate.Gate, _ *database, b *gate.Batch) { b.Void(errors.New("cut")) }, "read"},
		"denied meanwhile": {func(g *gate.Gate, db *database, b *gate.Batch) {
			guard(g, db, tool.Permissions{Deny: []string{"write"}})
			b.Commit()
		}, "read"},
	} {
		t.Run(name, func(t *testing.T) {
			db := new(database)
			g := guard(gate.New(gate.Options{}), db, tool.Permissions{})
			batch := g.NewBatch(t.Context(), userSession())
			read, judged := make(chan struct{}), make(chan struct{})
			batch.Add(gate.Request{Name: "db__read"}, func(gate.CallResult) { close(read) })
			noteJudged := func(*gate.Tool, json.RawMessage) (json.RawMessage, error) {
				close(judged)
				return nil, nil
			}
			batch.Add(gate.Request{Name: "db__write", Coerce: noteJudged}, func(gate.CallResult) {})
			<-read
			<-judged
			c.then(g, db, batch)
			batch.Wait()
			testkit.Equal(t, strings.Join(db.ran, " "), c.want)
		})
	}
}

func TestWritesToARestartedServerWaitUntilTheModelKnows(t *testing.T) {
	db := &database{instance: "first"}
	g := guard(gate.New(gate.Options{}), db, tool.Permissions{})
	session := userSession()
	session.Instances = gate.NewInstances(nil, nil)
	turn := func(names ...string) string {
		defer session.Instances.EndTurn()
		db.ran = nil
		for _, name := range names {
			g.Call(t.Context(), session, gate.Request{Name: "db__" + name})
		}
		return strings.Join(db.ran, " ")
	}
	testkit.Equal(t, turn("write"), "write")
	db.instance = "second"
	testkit.Equal(t, turn("read"), "read") // which tells the model nothing
	testkit.Equal(t, turn("write", "read", "write"), "read")
	testkit.Equal(t, turn("write"), "write")
}

// renaming is a hook that replaces a call's arguments.
type renaming struct {
	tool.Hook
	arguments string
}

func (h renaming) Before(context.Context, tool.Invocation) (json.RawMessage, error) {
	return json.RawMessage(h.arguments), nil
}

func (renaming) After(context.Context, tool.Invocation, json.RawMessage) (json.RawMessage, error) {
	return nil, nil
}

func TestARuleJudgesWhatTheHooksHaveMade(t *testing.T) {
	const fine, forbidden = `{"table":"notes"}`, `{"table":"users"}`
	for _, c := range []struct {
		sent, made string
		want       tool.Decision
	}{{fine, forbidden, tool.Denied}, {forbidden, fine, tool.Direct}, {forbidden, forbidden, tool.Denied}} {
		g := gate.New(gate.Options{})
		g.Apply(gate.Config{
			Entries: map[string]gate.Entry{"db": &gate.Server{Name: "db", Source: new(database)}},
			Hooks:   []gate.HookEntry{gate.FixedHook{Hook: renaming{arguments: c.made}}},
			Policy:  policyOf(tool.Permissions{Deny: []string{"db(table:users)"}}, nil),
		})
		session := &gate.Session{Caller: new(tool.Caller), Authority: tool.Authority{Origin: tool.User}}
		ending := g.Call(t.Context(), session, gate.Request{Name: "db__write", Arguments: []byte(c.sent)})
		testkit.Equal(t, ending.Record.Decision, c.want)
	}
}
