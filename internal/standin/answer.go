package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

type object = map[string]any

func (s *Server) answer(w http.ResponseWriter, r *http.Request, request *Request, turn Turn) {
	for name, value := range turn.Header {
		w.Header().Set(name, value)
	}
	if turn.Status != 0 {
		usual := encode(errorBody(turn.Status, "a fault on demand", nil))
		writeError(w, turn.Status, []byte(cmp.Or(turn.Body, string(usual))))
		return
	}
	s.memory.spend(request.oneTimeTokens())
	switch {
	case turn.Recorded != nil:
		s.replay(w, request, turn.Recorded)
	case request.Stream:
		stream(w, r, s.message(request, turn), turn)
	default:
		writeJSON(w, s.message(request, turn))
	}
}

// message builds the answer, and bills the request.
func (s *Server) message(request *Request, turn Turn) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := s.bill(request)
	usage.Input = cmp.Or(turn.Tokens, usage.Input)
	usage.Output = 10 + len(turn.Thinking)/bytesPerToken
	stop := "end_turn"
	for _, block := range turn.Blocks {
		usage.Output += (len(block.Text) + len(block.Input) + len(block.Raw)) / bytesPerToken
		if block.Name != "" || textAt([]byte(block.Raw), "type") == "tool_use" {
			stop = "tool_use"
		}
	}
	request.Usage = usage
	s.answers++
	message := object{
		"id":            fmt.Sprintf("msg_standin_%04d", s.answers),
		"type":          "message",
		"role":          "assistant",
		"model":         cmp.Or(turn.Model, request.Model),
		"content":       s.content(request, turn),
		"stop_reason":   cmp.Or(turn.Stop, stop),
		"stop_sequence": nil,
		"usage":         usage,
	}
	if turn.Stop == "refusal" {
		message["stop_details"] = object{"type": "refusal", "category": "cyber", "explanation": "A refusal on demand."}
	}
	if turn.Container != "" {
		expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		message["container"] = object{"id": turn.Container, "expires_at": expiry}
	}
	return message
}

// content returns the answer's blocks: each an object, or a json.RawMessage to send as it is.
func (s *Server) content(request *Request, turn Turn) []any {
	if turn.Stop == "compaction" {
		return []any{summary(turn)}
	}
	if given(request.Compaction) || request.isDeclined() {
		return []any{}
	}
	// Like the newest models, it opens every turn with a thinking block, which is empty by default.
	thinking := ""
	if request.showsThinking() {
		thinking = turn.Thinking
	}
	content := []any{object{"type": "thinking", "thinking": thinking, "signature": sign(request.bound, thinking)}}
	if request.traits().local {
		content = content[:0]
	}
	for _, block := range turn.Blocks {
		content = append(content, s.block(block))
	}
	return content
}

func (s *Server) block(block Block) any {
	if block.Raw != "" {
		raw := json.RawMessage(block.Raw)
		s.memory.keepThinking(raw)
		return raw
	}
	if block.Name == "" {
		return object{"type": "text", "text": block.Text}
	}
	s.ids++
	return object{
		"type":   "tool_use",
		"id":     fmt.Sprintf("toolu_%04d", s.ids),
		"name":   block.Name,
		"input":  json.RawMessage(block.Input),
		"caller": object{"type": "direct"},
	}
}

func summary(turn Turn) object {
	text := ""
	for _, block := range turn.Blocks {
		text += block.Text
	}
	return object{
		"type":              "compaction",
		"content":           cmp.Or(text, "A summary."),
		"encrypted_content": "ZW5j",
		"signature":         "c2ln",
	}
}
