package claude

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// WithoutAbandoned drops what the API will not take back from before the last fallback block: the reasoning
// of the model that declined, and its calls that got no result. Text and the fallback blocks keep their places.
func WithoutAbandoned(content []Block) []Block {
	last := 0
	for i, block := range content {
		if block.Type == "fallback" {
			last = i
		}
	}
	if last == 0 {
		return content
	}
	answered := make(map[string]bool)
	for _, block := range content {
		answered[rawjson.Text(block.JSON, "tool_use_id")] = true
	}
	kept := slices.DeleteFunc(slices.Clone(content[:last]), func(block Block) bool {
		switch block.Type {
		case "tool_use", "thinking", "redacted_thinking", "connector_text":
			return true
		case "server_tool_use", "mcp_tool_use":
			return !answered[rawjson.Text(block.JSON, "id")]
		}
		return false
	})
	return append(kept, content[last:]...)
}
