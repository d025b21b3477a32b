package bridge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const billedRecords, urgentRecord = 50, 37

type recordID struct {
	ID int `json:"id"`
}

// readRecord gives about 4 KB of JSON.
func readRecord(_ context.Context, in recordID) (string, error) {
	notes := strings.Repeat("some more words ", 4000/16)
	return fmt.Sprintf(`{"id":%d,"urgent":%t,"notes":%q}`, in.ID, in.ID == urgentRecord, notes), nil
}

// billRecords plays the turns on a cold cache. It returns their input, in plain input tokens, and the last request.
func billRecords(t *testing.T, deny []string, turns ...standin.Turn) (float64, *standin.Request) {
	cfg := bridge.Config{Permissions: bridge.Permissions{Deny: deny}, Limits: bridge.Limits{MaxTurns: 100}}
	r := newRig(t, withFuncs(cfg, readOnly(tool.NewFunc("record", "Read a record.", readRecord))))
	testkit.Equal(t, r.run(bridge.Request{}, append(turns, done)...).Text, "Done.")
	total := 0.0
	for _, request := range r.api.Requests() {
		total += request.Usage.Weighted()
	}
	return total, r.lastRequest()
}

// The direct calls do not pay for the script tool's definition.
var noScripts = []string{"bridge__run_script"}

// Run it with -v to see the figures in docs/performance.md. The script is ours, not a real model's.
func TestTokenBillOfAScript(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	var together []string
	var inTurn []standin.Turn
	for id := range billedRecords {
		input := fmt.Sprintf(`{"id":%d}`, id)
		together = append(together, "app__record", input)
		inTurn = append(inTurn, standin.Use("app__record", input))
	}
	oneTurn, last := billRecords(t, noScripts, standin.Use(together...))
	testkit.Contains(t, last.Body, `urgent\":true`, "!Shortened")
	manyTurns, _ := billRecords(t, noScripts, inTurn...)

	bill := func(answer, want string) float64 {
		code := `const all = await Promise.all(Array.from({length: 50}, (_, id) => tools.app__record({id})))
			return all.map(text => JSON.parse(text)).find(record => record.urgent)` + answer
		tokens, last := billRecords(t, nil, standin.Use("bridge__run_script", fmt.Sprintf(`{"code":%q}`, code)))
		testkit.Contains(t, last.Messages[len(last.Messages)-1].Content[0].Content[0].Text, want, "!failed")
		return tokens
	}
	whole, idOnly := bill("", `"id":37,"urgent":true,"notes"`), bill(".id", "37")
	t.Logf("direct calls: %.0f in one turn, %.0f in a turn each", oneTurn, manyTurns)
	t.Logf("a script that returns the record: %.0f (%.1fx, %.1fx)", whole, oneTurn/whole, manyTurns/whole)
	t.Logf("a script that returns its id: %.0f (%.1fx, %.1fx)", idOnly, oneTurn/idOnly, manyTurns/idOnly)
	if oneTurn/whole < 30 {
		t.Error("want a thirtieth of the cheaper direct calls")
	}
}

func TestTokenBillOfUnusedScripts(t *testing.T) {
	t.Parallel()
	_, with := billRecords(t, nil)
	_, without := billRecords(t, noScripts)
	size := func(u standin.Usage) int { return u.Input + u.CacheWrite + u.CacheRead }
	added := size(with.Usage) - size(without.Usage)
	t.Logf("scripts add %d tokens to a prompt", added)
	if added <= 0 || added > 400 {
		t.Error("want between 1 and 400")
	}
}
