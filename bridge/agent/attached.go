package agent

import (
	"encoding/base64"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// checkAttached refuses a prompt whose files the model cannot take, as an answer without them would mislead.
func (l *loop) checkAttached(messages []json.RawMessage) error {
	name := l.result.Model
	pages := 0
	for _, message := range messages {
		for _, block := range blocksOf(message) {
			if kind := unreadable(l.model, block); kind != "" {
				return tool.Usagef(`%s is not known to take %s; attach text instead. If it does take them, set %q to true `+
					`for it %s, or "sameAs" if it is Claude by another name`,
					name, kind, kind, advice.Pick(`under "models" in the config`, "in Config.Models"))
			}
			pages += pagesOf(block)
		}
	}
	if most := l.model.MostPages(); pages > most {
		return tool.Usagef("the prompt has %d pages of PDF, and %s takes %d; attach fewer, or choose another model",
			pages, name, most)
	}
	return nil
}

func pagesOf(block json.RawMessage) int {
	if typeOf(block) != "document" || isTextDocument(block) {
		return 0
	}
	data, _ := base64.StdEncoding.DecodeString(rawjson.Text(block, "source", "data")) // the API judges what is no PDF
	return translate.PDFPages(data)
}
