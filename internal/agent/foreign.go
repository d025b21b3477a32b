package agent

import (
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// These serve a model whose loop is not the bridge's, as behind an MCP client.

// Instructions returns those of the servers that c can use, as one text.
func (a *Agent) Instructions(c *tool.Caller, catalogs []*gate.Catalog) string {
	usable := func(t *gate.Tool) bool { return !a.gate.Denies(c, t) }
	var texts []string
	for _, catalog := range catalogs {
		allDenied := len(catalog.Tools) > 0 && !slices.ContainsFunc(catalog.Tools, usable)
		if text := instructionsOf(catalog); text != "" && !allDenied {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Shorten stores the text of a call's result if that is too long for a model, and returns what to show in its place.
func (a *Agent) Shorten(c *tool.Caller, ending gate.CallResult, text string) (short string, cut bool) {
	most := a.settings.Load().Limits.InlineBytes
	if len(text) <= most {
		return text, false
	}
	return a.results.Shortener(c).Shorten(a.originOf(ending), text, most), true
}

// originOf says what the result of a call comes from.
func (a *Agent) originOf(ending gate.CallResult) builtin.Origin {
	call := ending.Record.Invocation
	called := builtin.Origin{Server: call.Server, Tool: call.Name, ResourcesOf: ending.ResourcesOf}
	if call.Tool != builtin.ScriptTool {
		return a.results.Behind(called, call.Arguments)
	}
	for _, inner := range ending.Inner {
		if inner.Record.Outcome != tool.NotRun {
			called.Include(a.originOf(inner))
		}
	}
	return called
}
