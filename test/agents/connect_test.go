//go:build agents

package agents

import (
	"maps"
	"slices"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestTheModelGetsTheSameThroughTheBridge(t *testing.T) {
	for _, c := range clients {
		t.Run(c.Name, func(t *testing.T) {
			u := newUser(t)
			c.configure(u)
			before := make(map[string]view)
			for _, project := range projects {
				before[project] = c.visit(u, project)
			}
			if t.Failed() {
				t.Fatal("that was without the bridge")
			}

			for _, project := range projects {
				u.run(project, nil, binary, "connect", c.Name, "--yes")
			}
			for _, project := range projects {
				compare(t, "after connect, in "+project, c.visit(u, project), before[project])
				calls := u.run(project, nil, binary, "calls", "--json")
				testkit.Contains(t, calls, "files__read_text_file", "memory__read_graph", "everything__get-env", "db__read_graph")
			}

			// The next day, the bridge shows saved listings, and the client starts the daemon.
			u.run("", nil, binary, "stop", "--all")
			compare(t, "with no daemon", c.visit(u, projects[0]), before[projects[0]])

			for _, project := range projects {
				u.run(project, nil, binary, "disconnect", c.Name, "--yes")
			}
			for _, project := range projects {
				calls := u.run(project, nil, binary, "calls", "--json")
				compare(t, "after disconnect, in "+project, c.visit(u, project), before[project])
				testkit.Equal(t, u.run(project, nil, binary, "calls", "--json"), calls)
			}
		})
	}
}

func compare(t *testing.T, when string, got, want view) {
	t.Helper()
	both := maps.Clone(want)
	maps.Copy(both, got)
	for _, heading := range slices.Sorted(maps.Keys(both)) {
		if got[heading] != want[heading] {
			from := max(0, commonPrefix(got[heading], want[heading])-100)
			t.Errorf("%s: %s differs, from byte %d\ngot  %.500q\nwant %.500q", when, heading, from, got[heading][from:], want[heading][from:])
		}
	}
}

func commonPrefix(a, b string) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
