// Package textblock makes and reads the text block, which has the same form in MCP and in the Messages API.
package textblock

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// New returns a text block.
func New(text string) json.RawMessage {
	const opening = `{"type":"text","text":`
	const spare = 10 // for the quotes, the brace and a few escapes
	block := make([]byte, 0, len(opening)+len(text)+spare)
	block = append(block, opening...)
	block = rawjson.AppendString(block, text)
	return append(block, '}')
}

// Texts returns the text of each text block among blocks.
func Texts(blocks []json.RawMessage) []string {
	var texts []string
	for _, block := range blocks {
		if rawjson.Text(block, "type") == "text" {
			texts = append(texts, rawjson.Text(block, "text"))
		}
	}
	return texts
}
