package bridge_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A bill is one task's input, in plain input tokens.
type bill struct{ uncached, cached, ours float64 }

// billTask plays twelve calls, three to each of four tools, with 500 bytes each
// way. Where a tool is deferred the model first searches, with the words of its name.
func billTask(r *rig, tools []agent.Offer) bill {
	play := func(noDefer bool) (requests []*standin.Request) {
		r.api.Close()
		r.api = standin.Start(nil) // a cold cache
		calls, searches := 0, 0
		r.api.Play(func(request *standin.Request) standin.Turn {
			if calls == 12 {
				return done
			}
			tool := tools[calls/3]
			loaded := !request.Tool(tool.Name).Deferred || slices.ContainsFunc(request.Messages, func(m standin.Message) bool {
				return slices.ContainsFunc(m.Content[0].Content, func(p standin.Part) bool { return p.ToolName == tool.Name })
			})
			if !loaded {
				query := tool.Server + " " + strings.NewReplacer("_", " ", "-", " ").Replace(tool.Original)
				if searches++; searches > 1 { // the words missed, so it has cost a search
					query = tool.Name
				}
				return standin.Use("bridge__search_tools", fmt.Sprintf(`{"query":%q}`, query))
			}
			calls, searches = calls+1, 0
			var input rawjson.Object
			for _, key := range rawjson.Texts(rawjson.Get(tool.Schema, "required")) {
				input.Set(key, rawjson.String("x"))
			}
			input.Set("note", rawjson.String(strings.Repeat("x", 490-len(input.JSON()))))
			return standin.Use(tool.Name, string(input.JSON()))
		})
		testkit.Equal(r.t, r.run(bridge.Request{NoDefer: noDefer}).Text, "Done.")
		return r.api.Requests()
	}
	var b bill
	for _, request := range play(false) {
		b.ours += request.Usage.Weighted()
	}
	// The rivals send the servers' tools and nothing of the bridge's: no system
	// text, and no tool of its own. The cached one never misses.
	previous := 0.0
	for _, request := range play(true) {
		size := float64(request.TokensWithout("bridge__"))
		b.uncached += size
		b.cached += 0.1*previous + 1.25*(size-previous)
		previous = size
	}
	return b
}

var listings = flag.String("listings", "", "bill tasks over the servers' listings in this folder, as the benchmark does")

func TestTokenBill(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	type saving struct {
		servers string // or all
		want    float64
	}
	folder, savings := *listings, []saving{{"", 2.5}, {"memory thinking", 1 / 1.06}}
	if folder == "" {
		folder = testkit.Shared(t, "listings")
		savings = []saving{{"", 20}, {"filesystem memory github playwright slack tavily context7", 2.5}, {"memory sequential-thinking", 1 / 1.06}}
	}
	all := testkit.Must(filepath.Glob(filepath.Join(folder, "*.json")))
	for _, c := range savings {
		var specs []string
		for _, path := range all {
			if name := strings.TrimSuffix(filepath.Base(path), ".json"); c.servers == "" || slices.Contains(strings.Fields(c.servers), name) {
				specs = append(specs, name+" -listing "+path)
			}
		}
		r := newRig(t, bridge.Config{}, specs...)
		offers := testkit.Must(r.Tools(t.Context(), nil, bridge.DeferNever)).Offers
		offers = slices.DeleteFunc(offers, func(o agent.Offer) bool { return o.Server == "bridge" })
		const tasks = 10
		var mean bill
		random, worst := rand.New(rand.NewPCG(1, 2)), 1000.0
		for range tasks {
			random.Shuffle(len(offers), func(i, j int) { offers[i], offers[j] = offers[j], offers[i] })
			b := billTask(r, offers[:4])
			mean = bill{mean.uncached + b.uncached/tasks, mean.cached + b.cached/tasks, mean.ours + b.ours/tasks}
			worst = min(worst, b.cached/b.ours)
		}
		t.Logf("%3d tools: uncached %.0f, cached %.0f, ours %.0f: %.2fx (worst task %.2fx)", len(offers), mean.uncached, mean.cached, mean.ours, mean.cached/mean.ours, worst)
		if mean.cached/mean.ours < c.want {
			t.Errorf("want %.2fx", c.want)
		}
	}
}
