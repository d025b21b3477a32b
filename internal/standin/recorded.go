package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

func (s *Server) replay(w http.ResponseWriter, request *Request, recorded []byte) {
	message, err := Assemble(recorded)
	if err != nil && !request.Stream {
		const status = http.StatusInternalServerError
		writeError(w, status, encode(errorBody(status, err.Error(), nil)))
		return
	}
	var blocks []json.RawMessage
	_ = json.Unmarshal(member(message, "content"), &blocks) // a broken stream has none to keep
	for _, block := range blocks {
		s.memory.keepThinking(block)
		s.memory.keepIDs(block)
	}
	if !request.Stream {
		writeJSON(w, message)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(recorded)
}

// An event is the data of one SSE event.
type event struct {
	Type              string
	Index             int
	Message           object
	Block             object `json:"content_block"`
	Delta             object
	Usage             object
	ContextManagement any `json:"context_management"`
}

// An assembly is a message in the making.
type assembly struct {
	message object
	blocks  []any
	inputs  map[int]string // by index, the JSON of a call's input so far
}

// Assemble returns the message that an SSE stream stands for. A call whose input was cut keeps the input
// that its block started with.
func Assemble(stream []byte) (json.RawMessage, error) {
	whole := assembly{inputs: make(map[int]string)}
	for line := range bytes.Lines(stream) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		var next event
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&next); err != nil {
			return nil, fmt.Errorf("the event %s: %w", data, err)
		}
		if !whole.add(next) {
			return nil, fmt.Errorf("the stream fails, or is out of order, at %s", data)
		}
		if next.Type == "message_stop" {
			whole.message["content"] = whole.blocks
			return encode(whole.message), nil
		}
	}
	return nil, fmt.Errorf("the stream ends after %d blocks without message_stop", len(whole.blocks))
}

// add reports whether the event can come next.
func (a *assembly) add(e event) bool {
	if a.message == nil && e.Type != "message_start" {
		return e.Type == "ping"
	}
	switch e.Type {
	case "error":
		return false
	case "message_start":
		if a.message != nil {
			return false
		}
		a.message = e.Message
		a.blocks, _ = e.Message["content"].([]any)
	case "content_block_start":
		a.blocks = append(a.blocks, e.Block)
		return e.Index == len(a.blocks)-1
	case "content_block_delta", "content_block_stop":
		if e.Index >= len(a.blocks) {
			return false
		}
		a.extend(e.Index, e.Delta)
	case "message_delta":
		a.end(e)
	}
	return true
}

// extend applies a delta to a block. No delta means that the block is complete.
func (a *assembly) extend(index int, delta object) {
	block, _ := a.blocks[index].(object)
	join := func(field string) {
		before, _ := block[field].(string)
		more, _ := delta[field].(string)
		block[field] = before + more
	}
	switch delta["type"] {
	case "text_delta":
		join("text")
	case "thinking_delta":
		join("thinking")
	case "signature_delta":
		block["signature"] = delta["signature"]
	case "citations_delta":
		citations, _ := block["citations"].([]any)
		block["citations"] = append(citations, delta["citation"])
	case "compaction_delta":
		join("content")
		if encrypted, has := delta["encrypted_content"]; has {
			block["encrypted_content"] = encrypted
		}
	case "input_json_delta":
		more, _ := delta["partial_json"].(string)
		a.inputs[index] += more
	case nil:
		if input := []byte(a.inputs[index]); json.Valid(input) {
			block["input"] = json.RawMessage(input)
		}
	}
}

func (a *assembly) end(e event) {
	maps.Copy(a.message, e.Delta)
	if e.ContextManagement != nil {
		a.message["context_management"] = e.ContextManagement
	}
	usage, _ := a.message["usage"].(object)
	for name, total := range e.Usage {
		if total != nil && usage != nil {
			usage[name] = total
		}
	}
}
