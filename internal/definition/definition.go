// Package definition translates each of the gate's tools for Claude, once.
package definition

import (
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// Of returns t as Claude sees it. The caller must not change it.
func Of(t *gate.Tool) *translate.Tool {
	if known, ok := t.Memo.Load().(*translate.Tool); ok {
		return known
	}
	translated := translate.NewTool(t.FullName, t.JSON)
	t.Memo.Store(translated)
	return translated
}
