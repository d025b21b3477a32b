package wire

import (
	"bytes"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Message is a JSON-RPC request, notification or response whose payload is
// never decoded. Its fields hold valid JSON without line breaks.
type Message struct {
	ID     json.RawMessage // nil in a notification
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

// Split picks the parts of a message out of valid JSON.
func Split(data []byte) Message {
	var m Message
	for key, value := range rawjson.Members(data) {
		switch key {
		case "id":
			m.ID = value
		case "method":
			m.Method = rawjson.Text(value)
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			if !rawjson.Absent(value) {
				m.Error = value
			}
		}
	}
	return m
}

var lineEnd = []byte("}\n")

// SendMessage queues m as one line.
func (w *Writer) SendMessage(m Message) error { return w.Send(m.Line()...) }

// Line returns the pieces of m as a line, without copying its payload.
func (m Message) Line() [][]byte {
	head := append(make([]byte, 0, 96), `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		head = append(head, `,"id":`...)
		head = append(head, m.ID...)
	}
	if m.Method != "" {
		head = append(head, `,"method":`...)
		head = rawjson.AppendString(head, m.Method)
	}
	var payload []byte
	switch {
	case m.Params != nil:
		head = append(head, `,"params":`...)
		payload = m.Params
	case m.Error != nil:
		head = append(head, `,"error":`...)
		payload = m.Error
	case m.Result != nil:
		head = append(head, `,"result":`...)
		payload = m.Result
	}
	return [][]byte{head, payload, lineEnd}
}

// Bytes returns m as a line in one piece.
func (m Message) Bytes() []byte { return bytes.Join(m.Line(), nil) }

// OneLine returns valid JSON without line breaks, copying it only if it has any.
func OneLine(data []byte) json.RawMessage {
	if bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return rawjson.Clean(data)
}
