package agent

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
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

// checkAnswerer fails if another model answers in Claude's place, as behind llama.cpp, and has missed part of the request.
func (l *loop) checkAnswerer(name string) error {
	if l.model.NotClaude || name == "" || name == l.result.Model || !l.api.MayServeOthers() {
		return nil
	}
	answerer := claude.LookUp(name, l.agent.settings.Load().Models)
	if !answerer.NotClaude {
		return nil
	}
	skipped := func(block json.RawMessage) bool {
		kind := typeOf(block)
		return isTextDocument(block) || unreadable(answerer, block) != "" || kind == "tool_reference" || kind == "compaction"
	}
	missed := func(block json.RawMessage) bool {
		return l.keepsHistory && skipped(block) || slices.ContainsFunc(blocksOf(block), skipped)
	}
	for _, message := range l.conversation.Messages {
		if slices.ContainsFunc(blocksOf(message), missed) {
			return fmt.Errorf(`the server answers as %q, not %s, and may skip files and other content meant for Claude; `+
				`%s, or set "sameAs" for it if it is Claude by another name`, name, l.result.Model, nameTheModel())
		}
	}
	return nil
}

func nameTheModel() string {
	return advice.Pick("pass -m with the name of the server's model", "set Request.Model to the server's model")
}
