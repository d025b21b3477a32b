// Package builtin has the bridge's own tools. Each of [Search], [Results],
// [Resources] and [Scripts] is a tool.Source, so their calls pass the gate like any other.
//
// Every request pays for the definitions of these tools, so they are terse.
package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// The full names of the tools.
const (
	SearchTool        = gate.Reserved + "__search_tools"
	ScriptTool        = gate.Reserved + "__run_script"
	ReadResultTool    = gate.Reserved + "__read_result"
	ListResourcesTool = gate.Reserved + "__list_resources"
	ReadResourceTool  = gate.Reserved + "__read_resource"
)

// fixedTools is the List method of a source whose tools never change.
type fixedTools struct{ listing *tool.Listing }

func newFixedTools(entries ...string) fixedTools {
	listing := new(tool.Listing)
	for _, text := range entries {
		entry := json.RawMessage(text)
		listing.Tools = append(listing.Tools, tool.Tool{Name: rawjson.Text(entry, "name"), JSON: entry, ReadOnly: true})
	}
	return fixedTools{listing}
}

// List implements [tool.Source].
func (f fixedTools) List(context.Context, tool.Need) (*tool.Listing, error) { return f.listing, nil }

// wholeNumber reads an argument from 0 to most, which a model may also write as "5" or 5.0. One that is absent is 0.
func wholeNumber(given json.RawMessage, most int) (n int, valid bool) {
	if rawjson.Absent(given) {
		return 0, true
	}
	number, err := strconv.ParseFloat(cmp.Or(rawjson.Text(given), string(given)), 64)
	if err != nil || number != math.Trunc(number) || number < 0 || number > float64(most) {
		return 0, false
	}
	return int(number), true
}

// viewFor waits for a slow server only as long as an MCP client's list does. Other callers' tools are fixed by then.
func viewFor(ctx context.Context, g *gate.Gate, c *tool.Caller) (*gate.View, error) {
	if c.Via == "mcp" {
		return g.ViewWithin(ctx, c, gate.UsualPatience)
	}
	return g.View(ctx, c, tool.ToShow)
}
