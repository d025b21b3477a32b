package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

func stream(w http.ResponseWriter, r *http.Request, message object, turn Turn) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, fields object) {
		fields["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(fields))
		_ = http.NewResponseController(w).Flush()
	}
	content := message["content"].([]any)
	usage := message["usage"].(Usage)
	ending := make(object)
	for _, field := range []string{"stop_reason", "stop_sequence", "stop_details", "container"} {
		if value, has := message[field]; has {
			ending[field] = value
			message[field] = nil
		}
	}
	opening := usage
	opening.Output = 1
	message["content"] = []object{}
	message["usage"] = opening
	send("message_start", object{"message": message})
	send("ping", object{})
	for i, block := range content {
		deltas := split(block)
		send("content_block_start", object{"index": i, "content_block": block})
		if i > 0 {
			time.Sleep(turn.Pause)
		}
		for _, delta := range deltas {
			send("content_block_delta", object{"index": i, "delta": delta})
		}
		if !turn.Overlap {
			send("content_block_stop", object{"index": i})
		}
	}
	for i := 0; turn.Overlap && i < len(content); i++ {
		send("content_block_stop", object{"index": i})
	}
	send("an_event_from_next_year", object{})
	if turn.BeforeStop != nil {
		turn.BeforeStop()
	}
	switch turn.Break {
	case "error":
		send("error", errorBody(529, "Overloaded", nil))
	case "stall":
		<-r.Context().Done()
	case "":
		send("message_delta", object{"delta": ending, "usage": object{"output_tokens": usage.Output}})
		send("message_stop", object{})
	}
}

// split empties a block's streamed field, and returns it as deltas cut at awkward places.
// A raw block and a summary have none: they come whole.
func split(content any) (deltas []object) {
	block, _ := content.(object)
	pieces := func(kind, field, text string) {
		deltas = append(deltas, object{"type": kind, field: ""})
		for piece := range slices.Chunk([]rune(text), max(7, len(text)/50)) {
			deltas = append(deltas, object{"type": kind, field: string(piece)})
		}
	}
	switch block["type"] {
	case "text":
		pieces("text_delta", "text", block["text"].(string))
		block["text"] = ""
	case "tool_use":
		pieces("input_json_delta", "partial_json", string(block["input"].(json.RawMessage)))
		block["input"] = object{}
	case "thinking":
		if text := block["thinking"].(string); text != "" {
			pieces("thinking_delta", "thinking", text)
		}
		block["thinking"] = ""
		deltas = append(deltas, object{"type": "signature_delta", "signature": block["signature"]})
		block["signature"] = ""
	}
	return deltas
}
