package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// longestDetail is how many characters of a call's input or result a transcript shows.
const longestDetail = 300

func (a *app) showConversation(id string) error {
	if a.JSON {
		return a.exportConversation(id)
	}
	_, entries, err := a.State.ReadConversation(id)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, entry := range entries {
		out.WriteString(entryText(entry))
	}
	return kit.PrintText(safetext.Block(out.String()))
}

func entryText(entry agent.Entry) string {
	switch entry.Kind {
	case agent.EntryMessage, agent.EntrySummary:
		var out strings.Builder
		for _, block := range translate.Content(rawjson.Get(entry.Value, "content")) {
			out.WriteString(blockText(rawjson.Text(entry.Value, "role"), block))
		}
		return out.String()
	case agent.EntryResult:
		return resultLine(entry.Value)
	case agent.EntryEdit:
		if why := rawjson.Text(entry.Value, "why"); why != "" {
			return "edited: " + safetext.Line(why) + "\n"
		}
		return ""
	case agent.EntryDeclined:
		return "declined: the API would not answer the above (" + safetext.Line(rawjson.Text(entry.Value)) + ")\n"
	default:
		return ""
	}
}

func blockText(role string, block json.RawMessage) string {
	fields := rawjson.Parse(block)
	switch kind := fields.Text("type"); {
	case kind == "text":
		return role + ": " + fields.Text("text") + "\n"
	case strings.HasSuffix(kind, "tool_use"):
		input := safetext.Cut(string(fields.Get("input")), longestDetail)
		return fmt.Sprintf("  → %s %s\n", fields.Text("name"), input)
	case strings.HasSuffix(kind, "tool_result"):
		return resultLine(block)
	case kind == "compaction":
		return "summary of the above: " + fields.Text("content") + "\n"
	case kind == "thinking" || kind == "redacted_thinking":
		return ""
	default:
		return role + ": " + blockLabel(block) + "\n"
	}
}

// blockLabel names a block that is not text, as in [document notes.pdf, application/pdf].
func blockLabel(block json.RawMessage) string {
	label := strings.TrimSpace(rawjson.Text(block, "type") + " " + rawjson.Text(block, "title"))
	detail := cmp.Or(
		rawjson.Text(block, "source", "media_type"),
		rawjson.Text(block, "source", "url"),
		rawjson.Text(block, "url"),
	)
	if detail != "" {
		label += ", " + detail
	}
	return "[" + safetext.Line(label) + "]"
}

// resultLine shows the result of one of our tools, or of one that the API ran.
func resultLine(block json.RawMessage) string {
	content := rawjson.Get(block, "content")
	parts := translate.Content(content)
	if rawjson.Kind(content) == '{' {
		parts = []json.RawMessage{content}
	}
	words := []string{builtin.ReferenceText(parts)}
	for _, part := range parts {
		if rawjson.Text(part, "type") != "tool_reference" {
			words = append(words, partText(part))
		}
	}
	mark := "←"
	if rawjson.Bool(block, "is_error") || rawjson.Get(content, "error_code") != nil {
		mark = "✗"
	}
	return fmt.Sprintf("  %s %s\n", mark, safetext.Line(safetext.Cut(strings.Join(words, " "), longestDetail)))
}

func partText(part json.RawMessage) string {
	for _, key := range []string{"text", "error_code", "stdout", "stderr"} {
		if text := rawjson.Text(part, key); text != "" {
			return text
		}
	}
	return blockLabel(part)
}
