package doctor

import (
	"context"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// unsureReads finds the read-only tools that need approval for want of an openWorldHint.
func unsureReads(ctx context.Context, g *gate.Gate, c *tool.Caller, catalog *gate.Catalog) []Finding {
	var fullNames, names []string
	for _, t := range catalog.Tools {
		if !t.ReadOnly || !t.MayBeOpen() {
			continue
		}
		request := gate.Request{Name: t.FullName, Arguments: []byte("{}")}
		asModel := &gate.Session{Caller: c, Authority: tool.Authority{OfferedAll: true}}
		verdict, err := g.Judge(ctx, asModel, request)
		if err == nil && verdict.Decision == tool.Unapproved && verdict.Rule == "" {
			fullNames = append(fullNames, t.FullName)
			names = append(names, t.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []Finding{{
		Level:   Warning,
		Message: "read-only, but with no openWorldHint, so a model's call needs approval",
		Tools:   fullNames,
		Fix:     fmt.Sprintf(`if they cannot carry data out, add "readOnly": %s to its entry`, rawjson.Marshal(names)),
	}}
}
