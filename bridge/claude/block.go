package claude

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A partial is a content block whose deltas are still arriving.
type partial struct {
	fields rawjson.Object
	// Strings are joined still escaped, so that a split surrogate pair mends itself.
	strings   map[string][]byte
	citations []json.RawMessage
}

func newPartial(start []byte) *partial {
	return &partial{fields: rawjson.Parse(start), strings: make(map[string][]byte)}
}

// add appends each string of a delta to the block's field of the same name.
// It returns how many of those bytes the model wrote.
func (p *partial) add(delta rawjson.Object) (written int) {
	for _, m := range delta {
		switch {
		case m.Key == "citation":
			p.citations = append(p.citations, m.Value)
		case m.Key != "type" && rawjson.Kind(m.Value) == '"':
			piece := m.Value[1 : len(m.Value)-1]
			p.strings[m.Key] = append(p.strings[m.Key], piece...)
			if m.Key != "signature" && m.Key != "encrypted_content" {
				written += len(piece)
			}
		}
	}
	return written
}

// finish returns no JSON for an empty text block, which the API would refuse.
func (p *partial) finish() Block {
	block := Block{Type: p.fields.Text("type")}
	for _, key := range slices.Sorted(maps.Keys(p.strings)) {
		p.join(key)
	}
	_, streamedInput := p.strings["partial_json"]
	if (streamedInput || block.Type == "tool_use") && rawjson.Kind(p.fields.Get("input")) != '{' {
		block.BadInput = true
		p.fields.Set("input", json.RawMessage("{}"))
	}
	if p.citations != nil {
		citations := append(rawjson.List(p.fields.Get("citations")), p.citations...)
		p.fields.Set("citations", rawjson.Array(citations...))
	}
	if block.Type != "text" || len(p.fields.Get("text")) > len(`""`) {
		block.JSON = rawjson.Clean(p.fields.JSON())
	}
	return block
}

// join puts the pieces that came under key into their field.
func (p *partial) join(key string) {
	opening := []byte(`"`)
	if start := p.fields.Get(key); rawjson.Kind(start) == '"' {
		opening = start[:len(start)-1]
	}
	text := slices.Concat(opening, p.strings[key], []byte(`"`))
	if key != "partial_json" {
		p.fields.Set(key, text)
		return
	}
	if input := []byte(rawjson.Text(text)); len(input) > 0 {
		p.fields.Set("input", keepValid(input))
	}
}

// A backlog holds the events of the blocks that started before an earlier one had stopped.
type backlog struct {
	order  []int
	events map[int][][]byte
}

func (b *backlog) has(index int) bool { return b.events[index] != nil }

func (b *backlog) add(index int, data []byte) {
	if b.events == nil {
		b.events = make(map[int][][]byte)
	}
	if !b.has(index) {
		b.order = append(b.order, index)
	}
	b.events[index] = append(b.events[index], bytes.Clone(data))
}

// next removes the first block, and returns its events so far.
func (b *backlog) next() [][]byte {
	if len(b.order) == 0 {
		return nil
	}
	events := b.events[b.order[0]]
	delete(b.events, b.order[0])
	b.order = b.order[1:]
	return events
}

func keepValid(input []byte) json.RawMessage {
	if rawjson.Check(input) != nil {
		return nil
	}
	return input
}
