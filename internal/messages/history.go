package messages

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// The caller sees several upstream turns folded into one assistant message:
// each turn's blocks, then the results of its calls. Folding and unfolding are
// inverses, since any difference would invalidate thinking and the cache.

const idPrefix = "mcp" // toolu_1 is shown as mcptoolu_1

// toolName returns the name for Claude. One that no server and tool give is
// shown whole, under the bridge's own server name.
func toolName(server, name string) string {
	if server == gate.Reserved && strings.Contains(name, "__") {
		return name
	}
	return registry.Name(server, name)
}

func foldUse(block json.RawMessage, server, name string) json.RawMessage {
	return rawjson.Object{
		{Key: "type", Value: rawjson.String("mcp_tool_use")},
		{Key: "id", Value: rawjson.String(idPrefix + rawjson.Text(block, "id"))},
		{Key: "name", Value: rawjson.String(name)},
		{Key: "server_name", Value: rawjson.String(server)},
		{Key: "input", Value: rawjson.Get(block, "input")},
	}.JSON()
}

func foldResult(block json.RawMessage) json.RawMessage {
	fields := rawjson.Parse(block)
	content := fields.Get("content")
	if text := builtin.ReferenceText(rawjson.List(content)); text != "" {
		content = rawjson.Array(translate.TextBlock(text))
	}
	return rawjson.Object{
		{Key: "type", Value: rawjson.String("mcp_tool_result")},
		{Key: "tool_use_id", Value: rawjson.String(idPrefix + fields.Text("tool_use_id"))},
		{Key: "is_error", Value: rawjson.Marshal(rawjson.Bool(fields.Get("is_error")))},
		{Key: "content", Value: content},
	}.JSON()
}

// A history unfolds a caller's messages. It never runs anything.
type history struct {
	local    func(server string) bool
	declared func(tool string) bool

	out []json.RawMessage
	// The turn being rebuilt.
	blocks   []claude.Block
	calls    []string          // ids of the local calls, in order
	names    map[string]string // their tools, by id
	results  map[string]json.RawMessage
	hasTheir bool // it also has a call of the caller's own
}

// listings returns the tools of each local server's latest listing.
func (h *history) listings(messages []json.RawMessage) map[string]json.RawMessage {
	pinned := make(map[string]json.RawMessage)
	for _, message := range messages {
		if !mayNameServers(message) || rawjson.Text(message, "role") != "assistant" {
			continue
		}
		for block := range rawjson.Items(rawjson.Get(message, "content")) {
			if rawjson.Text(block, "type") == "mcp_tool_listing" {
				pinned[rawjson.Text(block, "mcp_server_name")] = rawjson.Get(block, "tools")
			}
		}
	}
	return pinned
}

func (h *history) unfold(messages []json.RawMessage) []json.RawMessage {
	for _, message := range messages {
		role := rawjson.Text(message, "role")
		content := rawjson.Get(message, "content")
		switch {
		case role == "user" && h.hasTheir && len(h.calls) > 0: // both sides' results belong in one message
			h.endTurn(translate.Content(content))
		case role == "assistant" && rawjson.Kind(content) == '[':
			h.endTurn(nil)
			for block := range rawjson.Items(content) {
				h.add(block)
			}
		default:
			h.endTurn(nil)
			h.out = append(h.out, message)
		}
	}
	h.endTurn(nil)
	return h.out
}

func (h *history) add(block json.RawMessage) {
	fields := rawjson.Parse(block)
	kind := fields.Text("type")
	answers := strings.TrimPrefix(fields.Text("tool_use_id"), idPrefix)
	switch {
	case kind == "mcp_tool_listing" && h.local(fields.Text("mcp_server_name")):
		return
	case kind == "text" && string(fields.Get("text")) == `""`:
		return
	case kind == "mcp_tool_result" && h.names[answers] != "":
		h.results[answers] = withMark(h.unfoldResult(answers, fields), fields)
		return
	case len(h.results) > 0: // the end of a run of results is the end of a turn
		h.endTurn(nil)
	}
	if kind == "mcp_tool_use" && h.local(fields.Text("server_name")) {
		block = withMark(h.unfoldUse(fields), fields)
	}
	h.blocks = append(h.blocks, claude.Block{Type: rawjson.Text(block, "type"), JSON: block})
	switch kind {
	case "tool_use":
		h.hasTheir = true
	case "fallback": // the calls so far are void, and get no results
		h.calls = nil
		h.hasTheir = false
	}
}

func (h *history) unfoldUse(fields rawjson.Object) json.RawMessage {
	if h.names == nil {
		h.names = make(map[string]string)
		h.results = make(map[string]json.RawMessage)
	}
	id := strings.TrimPrefix(fields.Text("id"), idPrefix)
	h.calls = append(h.calls, id)
	h.names[id] = toolName(fields.Text("server_name"), fields.Text("name"))
	input := fields.Get("input")
	if input == nil {
		input = json.RawMessage("{}")
	}
	return rawjson.Object{
		{Key: "type", Value: rawjson.String("tool_use")},
		{Key: "id", Value: rawjson.String(id)},
		{Key: "name", Value: rawjson.String(h.names[id])},
		{Key: "input", Value: input},
	}.JSON()
}

func (h *history) unfoldResult(id string, fields rawjson.Object) json.RawMessage {
	content := translate.Content(fields.Get("content"))
	for i, block := range content {
		content[i] = asFirstSent(block)
	}
	isError := rawjson.Bool(fields.Get("is_error"))
	if h.names[id] == builtin.SearchTool && len(content) == 1 && !isError {
		references := builtin.References(rawjson.Text(content[0], "text"))
		undeclared := func(reference json.RawMessage) bool { return !h.declared(rawjson.Text(reference, "tool_name")) }
		if references != nil && !slices.ContainsFunc(references, undeclared) {
			content = references
		}
	}
	return translate.ToolResult(id, content, isError)
}

// asFirstSent gives a result's block its first bytes back, since SDKs reorder keys and add null ones.
func asFirstSent(block json.RawMessage) json.RawMessage {
	switch rawjson.Text(block, "type") {
	case "text":
		return translate.TextBlock(rawjson.Text(block, "text"))
	case "image":
		source := rawjson.Parse(rawjson.Get(block, "source"))
		if source.Get("media_type") != nil && source.Get("data") != nil {
			return slices.Concat(
				[]byte(`{"type":"image","source":{"type":"base64","media_type":`), source.Get("media_type"),
				[]byte(`,"data":`), source.Get("data"),
				[]byte("}}"))
		}
	}
	return block
}

func withMark(block json.RawMessage, from rawjson.Object) json.RawMessage {
	if mark := from.Get("cache_control"); !rawjson.Absent(mark) {
		return rawjson.With(block, "cache_control", mark)
	}
	return block
}

func notRun(id string) json.RawMessage {
	const why = "not run: a call found in the history is never run; make it again if it is needed"
	return translate.ToolResult(id, []json.RawMessage{translate.TextBlock(why)}, true)
}

// endTurn writes out the assistant turn and the user turn that answers it, ending with theirs.
func (h *history) endTurn(theirs []json.RawMessage) {
	// A stream has shown the reasoning from before a fallback, which never went back upstream.
	var content []json.RawMessage
	for _, block := range claude.WithoutAbandoned(h.blocks) {
		content = append(content, block.JSON)
	}
	if content != nil {
		h.out = append(h.out, translate.Message("assistant", content...))
	}
	var answers []json.RawMessage
	for _, id := range h.calls {
		result := h.results[id]
		if result == nil {
			result = notRun(id)
		}
		answers = append(answers, result)
	}
	if answers != nil {
		h.out = append(h.out, translate.Message("user", append(answers, theirs...)...))
	}
	*h = history{local: h.local, declared: h.declared, out: h.out}
}
