package gate_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A broken source cannot be listed.
type broken struct{ tool.Source }

func (broken) List(context.Context, tool.Need) (*tool.Listing, error) {
	return nil, errors.New("it crashed")
}

func gateOf(sources map[string]tool.Source) *gate.Gate {
	entries := make(map[string]gate.Entry)
	for name, source := range sources {
		entries[name] = &gate.Server{Name: name, Source: source}
	}
	g := gate.New(gate.Options{})
	g.Apply(gate.Config{Entries: entries, Policy: policyOf(tool.Permissions{}, map[string]gate.Profile{"ci": {Servers: []string{"a"}}})})
	return g
}

func TestResolve(t *testing.T) {
	two := gateOf(map[string]tool.Source{"a": new(database), "b": new(database)})
	oneBroken := gateOf(map[string]tool.Source{"a": new(database), "b": broken{}})
	for name, c := range map[string]struct {
		gate        *gate.Gate
		deny        []string
		typed, want string
		fails       string
	}{
		"a dot":                              {gate: two, typed: "b.read", want: "b__read"},
		"a bare name of two":                 {gate: two, typed: "read", fails: "may mean a__read or b__read"},
		"a bare name of which one is denied": {gate: two, deny: []string{"a__*"}, typed: "read", want: "b__read"},
		"only denied tools":                  {gate: two, deny: []string{"read"}, typed: "read", want: "a__read"},
		"no tool":                            {gate: two, typed: "drop", want: "drop"},
		"a bare name beside a broken server": {gate: oneBroken, typed: "read", fails: `or a tool of server "b"`},
		"a slash beside a broken server":     {gate: oneBroken, typed: "a/read", want: "a__read"},
		"a tool of the broken server":        {gate: oneBroken, typed: "b.read", want: "b__read"},
		"no tool beside a broken server":     {gate: oneBroken, typed: "drop", fails: "could not be asked: it crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.gate.Resolve(t.Context(), &tool.Caller{Deny: c.deny}, c.typed)
			if c.fails != "" {
				testkit.Fails(t, err, c.fails)
				return
			}
			testkit.Equal(t, err, nil)
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestCheckServersNamesOnlyThoseOfTheProfile(t *testing.T) {
	g := gateOf(map[string]tool.Source{"a": new(database), "secret": new(database)})
	testkit.Equal(t, g.CheckServers(&tool.Caller{Servers: []string{"secret"}}), nil)
	testkit.Fails(t, g.CheckServers(&tool.Caller{Profile: "ci", Servers: []string{"b"}}), "there are: a", "!secret")
	testkit.Fails(t, g.CheckServers(&tool.Caller{Profile: "ci", Servers: []string{"secret"}}), "no server is named")
	testkit.Fails(t, g.CheckServers(&tool.Caller{Profile: "cd"}), "no profile is named")
}

func TestAWatchGetsEachChangeOnceAndOnlyOfItsServers(t *testing.T) {
	a, b := &gate.Server{Name: "a"}, &gate.Server{Name: "b"}
	g := gate.New(gate.Options{})
	watch := g.Watch(&tool.Caller{Servers: []string{"a"}})
	defer watch.Close()
	g.Apply(gate.Config{Entries: map[string]gate.Entry{"a": a, "b": b}})
	anotherCopy := &gate.Server{Name: "a"}
	for _, from := range []*gate.Server{a, b, anotherCopy, a} {
		g.Announce(from, "notifications/tools/list_changed", nil)
	}
	var got []string
	for _, news := range watch.Next(t.Context()) {
		got = append(got, cmp.Or(news.Server, "config"))
	}
	testkit.Equal(t, strings.Join(got, " "), "config a")
}
