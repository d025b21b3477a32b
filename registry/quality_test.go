package registry_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/registry"
)

func listed(t testing.TB, server, path string) (tools []registry.Tool) {
	for _, entry := range testkit.Decode[struct{ Tools []json.RawMessage }](t, testkit.Read(path)).Tools {
		name := testkit.Decode[struct{ Name string }](t, entry).Name
		tools = append(tools, registry.Tool{
			Name: registry.Name(server, name), Server: server, Original: name, Text: func() (string, string) { return translate.SearchText(entry) },
		})
	}
	return tools
}

func realTools(t testing.TB, suffix string) (tools []registry.Tool) {
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(testkit.Shared(t, "listings"), "*.json"))) {
		tools = append(tools, listed(t, strings.TrimSuffix(filepath.Base(path), ".json")+suffix, path)...)
	}
	return tools
}

type query struct {
	Query string
	Gold  []string
}

func requireRecall(t *testing.T, tools []registry.Tool, queries []query, wantFive, wantTwenty float64) {
	catalog := registry.New(tools)
	var inFive, inTwenty float64
	for _, q := range queries {
		if !slices.ContainsFunc(tools, func(tool registry.Tool) bool { return tool.Original == q.Gold[0] }) {
			t.Fatalf("no tool is named %s", q.Gold[0])
		}
		isRight := func(m registry.Match) bool { return slices.Contains(q.Gold, m.Original) }
		if slices.ContainsFunc(catalog.Search(q.Query, 5, nil), isRight) {
			inFive++
		}
		if slices.ContainsFunc(catalog.Search(q.Query, 20, nil), isRight) {
			inTwenty++
		}
	}
	five, twenty := inFive/float64(len(queries)), inTwenty/float64(len(queries))
	t.Logf("of %d, in the top five: %.1f%%; in the top twenty: %.1f%%", len(queries), 100*five, 100*twenty)
	if five < wantFive || twenty < wantTwenty {
		t.Errorf("want %.0f%% and %.0f%%", 100*wantFive, 100*wantTwenty)
	}
}

func TestAFullNameComesFirst(t *testing.T) {
	tools := realTools(t, "")
	for _, pair := range [][2]string{{"a", "Echo"}, {"a", "echo"}, {"A", "echo"}, {"Proxy", "a__echo"}, {"a", "the"}, {"a", "x.y"}} {
		tools = append(tools, registry.Tool{Name: registry.Name(pair[0], pair[1]), Server: pair[0], Original: pair[1]})
	}
	catalog := registry.New(tools)
	for _, tool := range tools {
		for _, limit := range []int{1, 5} {
			testkit.Equal(t, catalog.Search(tool.Name, limit, nil)[0].Name, tool.Name)
		}
	}
}

func TestRecallOnPublicQueries(t *testing.T) {
	queries := testkit.Decode[[]query](t, testkit.Read(testkit.Shared(t, "search", "public-queries.json")))
	requireRecall(t, listed(t, "plugins", testkit.Shared(t, "search", "public-tools.json")), queries, 0.65, 0.75)
}

// The weights were chosen on tuning.txt and the public set, and never on held-out.txt.
func TestRecallOnRealListings(t *testing.T) {
	for _, file := range []string{"tuning", "held-out"} {
		var sets [2][]query
		for line := range strings.Lines(testkit.Read("testdata/" + file + ".txt")) {
			if columns := strings.Split(strings.TrimSpace(line), " | "); len(columns) == 3 {
				for i := range sets {
					sets[i] = append(sets[i], query{columns[i+1], strings.Fields(columns[0])})
				}
			}
		}
		t.Run(file+" keywords", func(t *testing.T) { requireRecall(t, realTools(t, ""), sets[0], 0.93, 0.96) })
		t.Run(file+" requests", func(t *testing.T) { requireRecall(t, realTools(t, ""), sets[1], 0.55, 0.8) })
	}
}

func BenchmarkSearch10000(b *testing.B) {
	var tools []registry.Tool
	for i := 0; len(tools) < 10_000; i++ {
		tools = append(tools, realTools(b, fmt.Sprint(i))...)
	}
	catalog := registry.New(tools[:10_000])
	for _, query := range []string{"create pull request", "can you get me a list of all the open requests in my team's workspace and update the collection"} {
		catalog.Search(query, 5, nil)
		b.Run(fmt.Sprint(len(strings.Fields(query)), "-words"), func(b *testing.B) {
			for b.Loop() {
				catalog.Search(query, 5, nil)
			}
		})
	}
}
