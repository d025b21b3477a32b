package messages

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// withoutToolsets returns the body for a request that has the bridge's blocks
// in its history but no local toolset, such as one for a chat's title.
func (q *request) withoutToolsets() []byte {
	body := q.fields.JSON()
	servers := slices.DeleteFunc(namedServers(body), func(server string) bool { return !q.isOurs(server) })
	slices.Sort(servers)
	servers = slices.Compact(servers)
	declared := make(map[string]bool)
	for _, definition := range q.tools {
		declared[rawjson.Text(definition, "name")] = true
	}
	gone := func(tool string) bool {
		owns := func(server string) bool { return registry.Owns(server, tool) }
		return !declared[tool] && (slices.ContainsFunc(servers, owns) || q.unsealed && isBridgeName(tool))
	}

	var messages []json.RawMessage
	for message := range rawjson.Items(q.fields.Get("messages")) {
		if detached := detachMessage(message, gone); detached != nil {
			messages = append(messages, detached)
		}
	}
	history := history{
		local:    q.isOurs,
		declared: func(tool string) bool { return declared[tool] },
	}
	q.fields.Set("messages", rawjson.Array(history.unfold(messages)...))
	if q.tools != nil {
		q.fields.Set("tools", rawjson.Array(q.tools...))
	}
	return q.fields.JSON()
}

// detachMessage takes out what the API accepts only beside the tools that are
// gone. It returns nil if that was all of the message.
func detachMessage(message json.RawMessage, gone func(tool string) bool) json.RawMessage {
	blocks := rawjson.List(rawjson.Get(message, "content"))
	if len(blocks) == 0 {
		return message
	}
	var kept []json.RawMessage
	for _, block := range blocks {
		if detached := detachBlock(block, gone); detached != nil {
			kept = append(kept, detached)
		}
	}
	if kept == nil {
		return nil
	}
	return rawjson.With(message, "content", rawjson.Array(kept...))
}

func detachBlock(block json.RawMessage, gone func(tool string) bool) json.RawMessage {
	switch rawjson.Text(block, "type") {
	case "thinking", "redacted_thinking": // bound to the tools, and no block says to which
		return nil
	case "tool_addition", "tool_removal":
		if gone(rawjson.Text(block, "tool", "name")) {
			return nil
		}
	}
	return withoutReference(block, gone)
}

// isBridgeName reports whether a tool's name has the form of those that the bridge gives.
func isBridgeName(tool string) bool { return strings.Contains(tool, "__") }

// withoutReferences returns messages with no search result that refers to a tool that is gone.
func withoutReferences(messages []json.RawMessage, gone func(tool string) bool) []json.RawMessage {
	for i, message := range messages {
		blocks := rawjson.List(rawjson.Get(message, "content"))
		if len(blocks) == 0 || !bytes.Contains(message, []byte("tool_reference")) {
			continue
		}
		for j, block := range blocks {
			blocks[j] = withoutReference(block, gone)
		}
		messages[i] = rawjson.With(message, "content", rawjson.Array(blocks...))
	}
	return messages
}

func withoutReference(block json.RawMessage, gone func(tool string) bool) json.RawMessage {
	dangles := func(reference json.RawMessage) bool { return gone(rawjson.Text(reference, "tool_name")) }
	switch rawjson.Text(block, "type") {
	case "tool_result": // of the bridge's search, or the caller's own
		content := rawjson.List(rawjson.Get(block, "content"))
		if slices.ContainsFunc(content, dangles) {
			text := translate.TextBlock(builtin.ReferenceText(content))
			return rawjson.With(block, "content", rawjson.Array(text))
		}
	case "tool_search_tool_result": // of the API's search
		content := rawjson.Get(block, "content")
		references := rawjson.List(rawjson.Get(content, "tool_references"))
		if slices.ContainsFunc(references, dangles) {
			left := rawjson.Array(slices.DeleteFunc(references, dangles)...)
			return rawjson.With(block, "content", rawjson.With(content, "tool_references", left))
		}
	}
	return block
}
