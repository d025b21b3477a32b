package store

import (
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Mentions reports whether each word, in any case, is in a conversation's header, prompts or answers.
func (d Dir) Mentions(header Header, words []string) (bool, error) {
	missing := slices.Clone(words)
	look := func(text string) {
		text = strings.ToLower(text)
		missing = slices.DeleteFunc(missing, func(word string) bool { return strings.Contains(text, strings.ToLower(word)) })
	}
	look(header.ID + "\n" + header.Dir + "\n" + header.Title)
	if len(missing) == 0 {
		return true, nil
	}
	_, entries, err := d.ReadConversation(header.ID)
	for _, entry := range entries {
		if entry.Kind == agent.EntryMessage {
			content := rawjson.Get(entry.Value, "content")
			look(rawjson.Text(content))
			for block := range rawjson.Items(content) {
				look(rawjson.Text(block, "text"))
			}
		}
	}
	return len(missing) == 0, err
}
