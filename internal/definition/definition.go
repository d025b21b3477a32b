// Package definition translates each of the gate's tools for Claude, once.
package definition

import (
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/shape"
)

// A memo has what has been worked out from one tool.
type memo struct {
	plain *translate.Tool
	found atomic.Pointer[translate.Tool]
}

func memoOf(t *gate.Tool) *memo {
	if known, ok := t.Memo.Load().(*memo); ok {
		return known
	}
	t.Memo.CompareAndSwap(nil, &memo{plain: translate.NewTool(t.FullName, t.JSON)})
	return t.Memo.Load().(*memo) // the same for callers that came at once
}

// Of returns t as Claude sees it. The caller must not change it.
func Of(t *gate.Tool) *translate.Tool { return memoOf(t).plain }

// Found is [Of] for a tool that is found by search. Its description also says what it returns.
func Found(t *gate.Tool) *translate.Tool {
	m := memoOf(t)
	if known := m.found.Load(); known != nil {
		return known
	}
	found := m.plain
	if returns := Returns(t); returns != "" {
		longer := *m.plain
		longer.Description = Extend(longer.Description, returns)
		found = &longer
	}
	m.found.Store(found)
	return found
}

const returnsLabel = "Returns: "

// Returns gives a tool's outputSchema on one line, such as "Returns: {id: number}", or "" if that says nothing.
func Returns(t *gate.Tool) string {
	schema := rawjson.Get(t.JSON, "outputSchema")
	if schema == nil {
		return ""
	}
	described := shape.OfSchema(rawjson.Clean(schema))
	if described == "" || described == "object" {
		return ""
	}
	return returnsLabel + safetext.Line(described)
}

// Extend adds a paragraph to a description, which is a JSON string or nil.
func Extend(description json.RawMessage, paragraph string) json.RawMessage {
	return rawjson.String(strings.TrimSpace(rawjson.Text(description) + "\n\n" + paragraph))
}

// CutReturns splits a description before a last line that says what the tool returns.
func CutReturns(description string) (before, returns string) {
	at := strings.LastIndex(description, "\n") + 1
	if !strings.HasPrefix(description[at:], returnsLabel) {
		return description, ""
	}
	return description[:at], description[at:]
}

// Coerce turns a model's input into arguments for the tool's server, whose job it
// is to check them. For the built-in tools, that server is the bridge.
func Coerce(t *gate.Tool, input json.RawMessage) (json.RawMessage, error) {
	translated := Of(t)
	arguments, err := translated.Arguments(input)
	if err != nil || t.Server != gate.Reserved {
		return arguments, err
	}
	return arguments, translated.CheckRequired(arguments)
}
