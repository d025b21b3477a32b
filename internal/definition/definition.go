// Package definition translates each of the gate's tools for Claude, once.
package definition

import (
	"encoding/json"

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

// Mend turns a model's input into arguments for the tool's server, whose job it
// is to check them. For the built-in tools, that server is the bridge.
func Mend(t *gate.Tool, input json.RawMessage) (json.RawMessage, error) {
	translated := Of(t)
	arguments, err := translated.Arguments(input)
	if err != nil || t.Server != gate.Reserved {
		return arguments, err
	}
	return arguments, translated.CheckRequired(arguments)
}
