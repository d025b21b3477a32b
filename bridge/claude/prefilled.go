package claude

import (
	"encoding/json"
	"fmt"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// The API can send a whole answer inside message_start, as it does for a call made by executed code.
// The functions here spell such an answer out as ordinary events.

// stopFields are the fields of a message that usually come in message_delta.
var stopFields = []string{"stop_reason", "stop_sequence", "stop_details"}

// emptyStartEvent returns a message_start without its content and stop reason.
func emptyStartEvent(event rawjson.Object) json.RawMessage {
	message := rawjson.Parse(event.Get("message"))
	message.Set("content", json.RawMessage("[]"))
	for _, key := range stopFields {
		if message.Get(key) != nil {
			message.Set(key, json.RawMessage("null"))
		}
	}
	event.Set("message", message.JSON())
	return event.JSON()
}

// endingEvent returns the message_delta for a message that has its stop reason.
func endingEvent(message rawjson.Object) json.RawMessage {
	var delta rawjson.Object
	for _, key := range append([]string{"container"}, stopFields...) {
		if value := message.Get(key); value != nil {
			delta.Set(key, value)
		}
	}
	usage := rawjson.Parse(message.Get("usage"))
	return fmt.Appendf(nil, `{"type":"message_delta","delta":%s,"usage":%s}`, delta.JSON(), usage.JSON())
}

// blockEvents returns the events that stream a whole block.
func blockEvents(index int, whole []byte) [][]byte {
	block := rawjson.Parse(whole)
	deltas := takeDeltas(&block)
	start := fmt.Appendf(nil, `{"type":"content_block_start","index":%d,"content_block":%s}`, index, block.JSON())
	events := [][]byte{start}
	for _, delta := range deltas {
		events = append(events, fmt.Appendf(nil, `{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta))
	}
	return append(events, fmt.Appendf(nil, `{"type":"content_block_stop","index":%d}`, index))
}

// takeDeltas empties the fields of a block that usually come in deltas, and returns those deltas.
func takeDeltas(block *rawjson.Object) []string {
	var deltas []string
	for _, key := range []string{"text", "thinking", "signature"} {
		value := block.Get(key)
		streams := block.Text("type") == "text" || block.Text("type") == "thinking"
		if streams && rawjson.Kind(value) == '"' {
			deltas = append(deltas, fmt.Sprintf(`{"type":"%s_delta",%q:%s}`, key, key, value))
			block.Set(key, json.RawMessage(`""`))
		}
	}
	if input := block.Get("input"); block.Text("type") == "tool_use" && rawjson.Kind(input) == '{' {
		quoted := rawjson.String(string(input))
		deltas = append(deltas, fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, quoted))
		block.Set("input", json.RawMessage("{}"))
	}
	return deltas
}
