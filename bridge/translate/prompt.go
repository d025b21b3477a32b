package translate

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Prompt turns the result of MCP's prompts/get into messages that begin and end
// with the user's. The blocks in after are added as the user's last words.
// It returns nil if the prompt has no content.
func Prompt(result json.RawMessage, after ...json.RawMessage) []json.RawMessage {
	var turns dialogue
	c := newConversion(context.Background())
	for message := range rawjson.Items(rawjson.Get(result, "messages")) {
		role := "user"
		if rawjson.Text(message, "role") == "assistant" {
			role = "assistant"
		}
		for _, block := range promptBlocks(rawjson.Get(message, "content")) {
			file, text := c.show(readBlock(block, readFile), false, Options{})
			turns.addPart(role, text, file)
		}
	}
	if turns == nil {
		return nil
	}
	for _, block := range after {
		turns.add("user", block)
	}
	if turns[len(turns)-1].role == "assistant" { // the API does not go on from the assistant's words
		turns.add("user", TextBlock("Continue."))
	}
	if turns[0].role == "assistant" {
		turns = slices.Insert(turns, 0, speech{role: "user", content: []json.RawMessage{TextBlock("Begin.")}})
	}
	messages := make([]json.RawMessage, len(turns))
	for i, turn := range turns {
		messages[i] = Message(turn.role, turn.content...)
	}
	return messages
}

// promptBlocks also takes a list, which some servers give in the place of one block.
func promptBlocks(content json.RawMessage) []json.RawMessage {
	if rawjson.Absent(content) || rawjson.Kind(content) == '[' {
		return rawjson.List(content)
	}
	return []json.RawMessage{content}
}

// A dialogue is speeches whose roles alternate.
type dialogue []speech

type speech struct {
	role    string
	content []json.RawMessage
}

func (d *dialogue) add(role string, block json.RawMessage) {
	if len(*d) == 0 || (*d)[len(*d)-1].role != role {
		*d = append(*d, speech{role: role})
	}
	last := &(*d)[len(*d)-1]
	last.content = append(last.content, block)
}

func (d *dialogue) addPart(role, text string, file json.RawMessage) {
	if file != nil && role == "assistant" { // the API takes files only from the user
		role = "user"
		d.add(role, TextBlock("[The assistant showed this file.]"))
	}
	if strings.TrimSpace(text) != "" {
		d.add(role, TextBlock(text))
	}
	if file != nil {
		d.add(role, file)
	}
}
