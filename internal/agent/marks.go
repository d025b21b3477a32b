package agent

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const (
	mostMarks = 4
	cacheMark = `{"type":"ephemeral"}`
)

// MarksLeft returns how many cache marks a request still has room for, and whether one of
// those that it has lasts an hour. A part is its other fields, a tool, a message or a list of those or of blocks.
func MarksLeft(parts ...json.RawMessage) (left int, hour bool) {
	left = mostMarks
	for _, part := range parts {
		eachMark(part, func(mark json.RawMessage) {
			left--
			hour = hour || rawjson.Text(mark, "ttl") == "1h"
		})
	}
	return left, hour
}

// eachMark looks only where the API does, and so never into a schema or a call's input.
func eachMark(part json.RawMessage, found func(mark json.RawMessage)) {
	// Nearly all parts have no such key. The search starts at a rare byte, which makes it fast.
	if !bytes.Contains(part, []byte(`_control"`)) {
		return
	}
	for item := range rawjson.Items(part) {
		eachMark(item, found)
	}
	for key, value := range rawjson.Members(part) {
		switch {
		case key == "cache_control" && !rawjson.Absent(value):
			found(value)
		case key == "content" || key == "source":
			eachMark(value, found)
		}
	}
}

// markLast puts a cache mark on the last block of content, if that can take one.
func markLast(content json.RawMessage) json.RawMessage {
	blocks := translate.Content(content)
	if len(blocks) == 0 {
		return content
	}
	block := rawjson.Parse(blocks[len(blocks)-1])
	markable := slices.Contains([]string{"text", "tool_result", "image", "document"}, block.Text("type"))
	if !markable || !rawjson.Absent(block.Get("cache_control")) {
		return content
	}
	block.Set("cache_control", json.RawMessage(cacheMark))
	blocks[len(blocks)-1] = block.JSON()
	return rawjson.Array(blocks...)
}
