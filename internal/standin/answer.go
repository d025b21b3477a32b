package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

type object = map[string]any

func (s *Server) answer(w http.ResponseWriter, r *http.Request, request *Request, turn Turn) {
	for name, value := range turn.Header {
		w.Header().Set(name, value)
	}
	if turn.Status != 0 {
		writeError(w, turn.Status, "a fault on demand")
		return
	}
	// Like the newest models, it opens every turn with an empty thinking block.
	content := []object{{"type": "thinking", "thinking": "", "signature": request.signature}}
	stop, output := "end_turn", 10
	s.mu.Lock()
	for _, block := range turn.Blocks {
		if output += (len(block.Text) + len(block.Input)) / bytesPerToken; block.Name == "" {
			content = append(content, object{"type": "text", "text": block.Text})
			continue
		}
		s.ids++
		content, stop = append(content, object{
			"type": "tool_use", "id": fmt.Sprintf("toolu_%04d", s.ids), "name": block.Name, "input": json.RawMessage(block.Input), "caller": object{"type": "direct"},
		}), "tool_use"
	}
	usage := s.bill(request)
	usage.Input, usage.Output = cmp.Or(turn.Tokens, usage.Input), output
	request.Usage = usage
	s.mu.Unlock()
	if turn.Stop == "compaction" {
		content = []object{{"type": "compaction", "content": "A summary.", "encrypted_content": "ZW5j", "signature": "c2ln"}}
	}
	message := object{
		"id": "msg_standin", "type": "message", "role": "assistant", "model": request.Model, "content": content,
		"stop_reason": cmp.Or(turn.Stop, stop), "stop_sequence": nil, "usage": usage,
	}
	if request.Stream {
		stream(w, r, message, turn)
	} else {
		writeJSON(w, message)
	}
}

func stream(w http.ResponseWriter, r *http.Request, message object, turn Turn) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, fields object) {
		fields["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(fields))
		_ = http.NewResponseController(w).Flush()
	}
	content, stop, usage := message["content"].([]object), message["stop_reason"], message["usage"].(Usage)
	opening := usage
	opening.Output = 1
	message["content"], message["stop_reason"], message["usage"] = []object{}, nil, opening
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
		send("content_block_stop", object{"index": i})
	}
	send("an_event_from_next_year", object{})
	if turn.BeforeStop != nil {
		turn.BeforeStop()
	}
	switch turn.Break {
	case "error":
		send("error", errorBody(529, "Overloaded").(object))
	case "stall":
		<-r.Context().Done()
	case "":
		send("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": object{"output_tokens": usage.Output}})
		send("message_stop", object{})
	}
}

// split empties a block's streamed field, and returns it as deltas cut at awkward places.
func split(block object) (deltas []object) {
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
		deltas = append(deltas, object{"type": "signature_delta", "signature": block["signature"]})
		block["signature"] = ""
	case "compaction":
		deltas = append(deltas, object{"type": "compaction_delta", "content": block["content"], "encrypted_content": block["encrypted_content"]})
		block["content"], block["encrypted_content"] = nil, nil
	}
	return deltas
}
