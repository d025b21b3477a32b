package agent

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// noteText makes a turn's text the result's. An earlier remark stands only while the model is still at work.
func (l *loop) noteText(response *claude.Response) {
	blocks := contentOf(response)
	if !rawjson.Absent(rawjson.Get(l.fields.Get("output_config"), "format")) {
		l.paused = ""
		blocks = lastTexts(blocks)
	}
	text := l.paused + textOf(blocks)
	l.paused = ""
	if response.StopReason == "pause_turn" {
		l.paused = text
	}
	if text != "" || response.StopReason != "tool_use" {
		l.result.Text = text
	}
}

// lastTexts leaves out the remarks around the API's own calls, which are no part of a structured answer.
func lastTexts(blocks []json.RawMessage) []json.RawMessage {
	for i, block := range slices.Backward(blocks) {
		if typeOf(block) != "text" {
			return blocks[i+1:]
		}
	}
	return blocks
}

// keep adds as much of the model's turn to the conversation as the API will
// take back, and reports whether it has calls that are not the bridge's.
func (l *loop) keep(response *claude.Response) (foreign bool, err error) {
	calling := response.StopReason == "tool_use"
	var content []json.RawMessage
	for _, block := range response.Content {
		switch {
		case block.Type != "tool_use":
		case l.client.Local(rawjson.Text(block.JSON, "name")):
			block.JSON = l.client.Returns(block.JSON)
		default:
			foreign = true
		}
		cut := block.BadInput || block.Type == "thinking" && rawjson.Text(block.JSON, "signature") == ""
		if !cut || calling {
			content = append(content, block.JSON)
		}
	}
	if !calling {
		content = withoutEmptyEnd(content)
	}
	switch {
	case response.StopReason == "refusal":
		return foreign, l.conversation.Record(EntryDeclined, rawjson.String(declinedByModel))
	case len(content) == 0 || response.StopReason == "schema_enforcement_failed":
	default:
		err = l.conversation.Record(EntryMessage, translate.Message("assistant", content...))
	}
	if err != nil {
		return foreign, err
	}
	return foreign, l.conversation.Record(EntryTokens, rawjson.Number(response.Size()))
}
