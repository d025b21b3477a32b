package builtin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/script"
	"github.com/mcpbridge/mcpbridge/internal/shape"
)

// A ledger has a script's calls in order, so that its writer knows what not to repeat and what the results looked like.
type ledger struct{ entries []*ledgerEntry }

type ledgerEntry struct {
	tool, arguments string

	// These are set when the call has ended.
	outcome tool.Outcome
	reads   bool
	failure string
	shape   string
}

func (l *ledger) add(name string, arguments json.RawMessage) *ledgerEntry {
	const shown = 120
	start := string(arguments[:min(len(arguments), shown*utf8.UTFMax)])
	entry := &ledgerEntry{tool: safetext.Cut(name, 80), arguments: safetext.Cut(start, shown)}
	l.entries = append(l.entries, entry)
	return entry
}

func (e *ledgerEntry) end(ending gate.CallResult, result script.Result) {
	e.outcome = ending.Record.Outcome
	e.reads = ending.Record.ReadOnly
	switch {
	case ending.Err != nil:
		e.failure = safetext.Cut(ending.Err.Error(), 400)
	case e.outcome != tool.Succeeded:
		e.failure = safetext.Cut(script.ErrorText(ending.Result), 400)
	default:
		e.shape = shape.OfValue(result.Value())
		if text := []byte(rawjson.Text(result.Value())); rawjson.Check(text) == nil {
			e.shape = "a string, which JSON.parse makes " + shape.OfValue(text)
		}
	}
}

// String lists every call that may have changed something. Reads that went well are counted by tool.
func (l *ledger) String() string {
	var lines, tools []string
	reads := make(map[string]int)
	shapes := make(map[string][]string)
	notRun := 0
	for _, e := range l.entries {
		if e.shape != "" && len(shapes[e.tool]) == 0 {
			tools = append(tools, e.tool)
		}
		if e.shape != "" && len(shapes[e.tool]) < 2 && !slices.Contains(shapes[e.tool], e.shape) {
			shapes[e.tool] = append(shapes[e.tool], e.shape)
		}
		if e.reads && e.outcome != tool.NotRun {
			reads[e.tool]++
		}
		switch {
		case e.outcome == tool.NotRun:
			notRun++
		case !e.reads || reads[e.tool] <= readsShown:
			lines = append(lines, e.String())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		if more := reads[name] - readsShown; more > 0 {
			lines = append(lines, fmt.Sprintf("- and %d more of %s, which only reads", more, name))
		}
	}
	if lines == nil {
		return "No call ran."
	}
	text := "These calls ran, and their effects stand, so do not repeat them:\n" + strings.Join(lines, "\n")
	if notRun > 0 {
		text += "\nNo other call ran."
	}
	for _, name := range tools {
		text += fmt.Sprintf("\n%s gave: %s", name, strings.Join(shapes[name], " or "))
	}
	return text
}

// readsShown is how many calls of a tool that only reads are listed one by one.
const readsShown = 3

func (e *ledgerEntry) String() string {
	line := fmt.Sprintf("- %s(%s): ", e.tool, e.arguments)
	switch e.outcome {
	case tool.Succeeded:
		return line + "ok"
	case tool.Unknown:
		return line + "its outcome is unknown, so check it"
	default:
		return line + "failed: " + safetext.Line(safetext.Cut(e.failure, 160))
	}
}
