package builtin

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const (
	loadedTools    = "Loaded tools: "
	nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
)

// LoadPrefix and a tool's name make an id for which bridge__read_result loads that
// tool. It serves a conversation that began without the search tool, and has gained tools since.
const LoadPrefix = "load:"

func load(name string, authority tool.Authority) (json.RawMessage, error) {
	if !authority.Offered[name] {
		return nil, fmt.Errorf("%q is not among this conversation's tools; give one name", name)
	}
	return tool.TextResult(loadedTools + name), nil
}

// Loads reports whether a call's result is for [References].
func Loads(call tool.Invocation) bool {
	if call.Tool == ReadResultTool {
		return strings.HasPrefix(rawjson.Text(call.Arguments, "id"), LoadPrefix)
	}
	return call.Tool == SearchTool
}

// References returns the tool_reference blocks that a search's text stands for,
// or nil for other text. [ReferenceText] is its inverse.
func References(text string) []json.RawMessage {
	names, found := strings.CutPrefix(text, loadedTools)
	if !found {
		return nil
	}
	var blocks []json.RawMessage
	for name := range strings.SplitSeq(names, ", ") {
		if name == "" || strings.Trim(name, nameCharacters) != "" { // a hook has added words
			return nil
		}
		block := rawjson.Object{
			{Key: "type", Value: rawjson.String("tool_reference")},
			{Key: "tool_name", Value: rawjson.String(name)},
		}
		blocks = append(blocks, block.JSON())
	}
	return blocks
}

// ReferenceText returns the text for a list of tool_reference blocks, or "" for other blocks.
func ReferenceText(blocks []json.RawMessage) string {
	if len(blocks) == 0 || rawjson.Text(blocks[0], "type") != "tool_reference" {
		return ""
	}
	names := make([]string, len(blocks))
	for i, block := range blocks {
		names[i] = rawjson.Text(block, "tool_name")
	}
	return loadedTools + strings.Join(names, ", ")
}
