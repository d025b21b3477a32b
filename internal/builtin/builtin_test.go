package builtin

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/script"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestWholeNumber(t *testing.T) {
	for given, want := range map[string]int{``: 0, `null`: 0, `5`: 5, `"5"`: 5, `5.0`: 5, `1e1`: 10} {
		got, valid := wholeNumber([]byte(given), 10)
		if !valid || got != want {
			t.Errorf("%s was read as %d (valid: %t), want %d", given, got, valid, want)
		}
	}
	for _, given := range []string{`11`, `-1`, `0.5`, `"NaN"`, `""`, `true`} {
		if _, valid := wholeNumber([]byte(given), 10); valid {
			t.Errorf("%s was taken for a whole number from 0 to 10", given)
		}
	}
}

func TestReferences(t *testing.T) {
	const text = "Loaded tools: a__read, b__write"
	testkit.Equal(t, len(References(text)), 2)
	testkit.Equal(t, ReferenceText(References(text)), text)
	testkit.Equal(t, len(References(text+" (checked by a hook)")), 0)
}

func TestALedgerListsEveryWriteAndCountsReads(t *testing.T) {
	var calls ledger
	testkit.Equal(t, calls.String(), "No call ran.")
	note := func(name string, record tool.Record) {
		ending := gate.CallResult{Record: record, Result: tool.TextResult(`{"id":1}`)}
		calls.add(name, []byte("{}")).end(ending, script.NewResult(ending.Result))
	}
	read := tool.Record{Outcome: tool.Succeeded}
	read.ReadOnly = true
	for range 5 {
		note("read", read)
		note("write", tool.Record{Outcome: tool.Succeeded})
	}
	note("cut", tool.Record{Outcome: tool.Unknown})
	note("denied", tool.Record{Outcome: tool.NotRun})

	text := calls.String()
	testkit.Equal(t, strings.Count(text, "- write({}): ok"), 5)
	testkit.Contains(t, text,
		"and 2 more of read", "cut({}): its outcome is unknown", "!denied", "read gave: a string, which JSON.parse makes {id: number}")
}
