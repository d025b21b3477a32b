package claude

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Event is one event of a stream.
type Event struct {
	Type  string
	Index int
	Data  json.RawMessage
	// Header is the response's.
	Header http.Header
	// Block is set on the content_block_stop of a block that belongs to the message.
	Block *Block
}

// A Block is a whole content block.
type Block struct {
	Type string
	JSON json.RawMessage
	// BadInput is true if a call's input was not a JSON object. JSON then has
	// an empty one, and the call must not run.
	BadInput bool
}

// A Response is a whole answer.
type Response struct {
	// Message is the message object without its content.
	Message    json.RawMessage
	Content    []Block
	StopReason string
}

// An assembler builds a Response from events, in time linear in their size.
type assembler struct {
	message rawjson.Object
	open    map[int]*partial
	content []Block
	done    bool
}

type partial struct {
	fields rawjson.Object
	// Strings are joined still escaped, so that a split surrogate pair mends itself.
	strings   map[string][]byte
	citations []json.RawMessage
}

func (a *assembler) add(data []byte) (Event, error) {
	if len(data) == 0 {
		return Event{}, nil
	}
	if err := rawjson.Check(data); err != nil {
		return Event{}, &Error{Message: "the API's stream holds " + err.Error()}
	}
	fields := rawjson.Parse(data)
	event := Event{Type: fields.Text("type"), Index: rawjson.Int(fields.Get("index")), Data: data}
	block := a.open[event.Index]
	switch {
	case event.Type == "error":
		return event, newError(0, nil, string(data))
	case event.Type == "message_start" && a.open == nil:
		a.message, a.open = rawjson.Parse(fields.Get("message")), make(map[int]*partial)
		a.message.Take("content")
	case event.Type == "content_block_start" && a.open != nil && len(a.open) == 0:
		a.open[event.Index] = &partial{fields: rawjson.Parse(fields.Get("content_block")), strings: make(map[string][]byte)}
	case event.Type == "content_block_delta" && block != nil:
		block.add(rawjson.Parse(fields.Get("delta")))
	case event.Type == "content_block_stop" && block != nil:
		delete(a.open, event.Index)
		if whole := block.finish(); whole.JSON != nil && !rawjson.Bool(fields.Get("incomplete")) {
			a.content, event.Block = append(a.content, whole), &whole
		}
	case event.Type == "message_delta" && a.open != nil:
		a.update(fields)
	case event.Type == "message_stop" && a.message.Text("stop_reason") != "" && (len(a.open) == 0 || a.message.Text("stop_reason") != "tool_use"):
		a.done = true
	case slices.Contains([]string{"message_start", "content_block_start", "content_block_delta", "content_block_stop", "message_delta", "message_stop"}, event.Type):
		return event, &Error{Message: "the API's stream has a " + event.Type + " out of place"}
	}
	return event, nil
}

func (a *assembler) update(fields rawjson.Object) {
	for _, m := range slices.Concat(fields, rawjson.Parse(fields.Get("delta"))) {
		switch m.Key {
		case "type", "delta":
		case "usage": // a running total
			usage := rawjson.Parse(a.message.Get("usage"))
			for key, value := range rawjson.Members(m.Value) {
				if !rawjson.Absent(value) {
					usage.Set(key, value)
				}
			}
			a.message.Set("usage", usage.JSON())
		default:
			a.message.Set(m.Key, m.Value)
		}
	}
}

func (a *assembler) response() *Response {
	return &Response{Message: a.message.JSON(), Content: a.content, StopReason: a.message.Text("stop_reason")}
}

// add appends each string of a delta to the block's field of the same name.
func (p *partial) add(delta rawjson.Object) {
	for _, m := range delta {
		switch {
		case m.Key == "citation":
			p.citations = append(p.citations, m.Value)
		case m.Key != "type" && rawjson.Kind(m.Value) == '"':
			p.strings[m.Key] = append(p.strings[m.Key], m.Value[1:len(m.Value)-1]...)
		}
	}
}

// finish returns no JSON for an empty text block, which the API would refuse.
func (p *partial) finish() Block {
	block := Block{Type: p.fields.Text("type")}
	for _, key := range slices.Sorted(maps.Keys(p.strings)) {
		opening := []byte(`"`)
		if start := p.fields.Get(key); rawjson.Kind(start) == '"' {
			opening = start[:len(start)-1]
		}
		text := slices.Concat(opening, p.strings[key], []byte(`"`))
		if key != "partial_json" {
			p.fields.Set(key, text)
		} else if input := []byte(rawjson.Text(text)); len(input) > 0 {
			p.fields.Set("input", keepValid(input))
		}
	}
	if _, streamed := p.strings["partial_json"]; (streamed || block.Type == "tool_use") && rawjson.Kind(p.fields.Get("input")) != '{' {
		block.BadInput = true
		p.fields.Set("input", json.RawMessage("{}"))
	}
	if p.citations != nil {
		p.fields.Set("citations", rawjson.Array(append(rawjson.List(p.fields.Get("citations")), p.citations...)...))
	}
	if block.Type != "text" || len(p.fields.Get("text")) > len(`""`) {
		block.JSON = rawjson.Clean(p.fields.JSON())
	}
	return block
}

func keepValid(input []byte) json.RawMessage {
	if rawjson.Check(input) != nil {
		return nil
	}
	return input
}
