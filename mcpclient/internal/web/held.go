package web

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// mcp-go's decoder would take four fifths of the time of a large result. So it
// is shown a stub, and the result is held in the delivery.

// heldAbove is the size of a message from which that pays.
const heldAbove = 16 << 10

// stubResult stands for a result that is held.
const stubResult = `{"mcpbridge/held":true}`

// A holdingBody is the body of an answer, with a stub in place of a large result.
type holdingBody struct {
	body     *bufio.Reader
	delivery *delivery
	events   bool // it has a message on each line of data, and else is one

	unread []byte
	err    error
}

func (b *holdingBody) Read(buffer []byte) (int, error) {
	if len(b.unread) == 0 && b.err == nil {
		b.unread, b.err = b.next()
		b.unread = b.hold(b.unread)
	}
	if len(b.unread) == 0 {
		return 0, b.err
	}
	n := copy(buffer, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// next returns a line of a stream, or the whole of another body.
func (b *holdingBody) next() ([]byte, error) {
	var parts [][]byte
	for {
		part, err := b.body.ReadSlice('\n')
		parts = append(parts, bytes.Clone(part))
		if !errors.Is(err, bufio.ErrBufferFull) && (err != nil || b.events) {
			return bytes.Join(parts, nil), err
		}
	}
}

func (b *holdingBody) hold(text []byte) []byte {
	message, isData := bytes.CutPrefix(text, []byte("data:"))
	message = bytes.TrimSpace(message)
	if len(message) < heldAbove || isData != b.events || rawjson.Check(message) != nil {
		return text
	}
	m := wire.Split(message)
	if m.Method != "" || m.Error != nil || m.Result == nil || string(m.ID) != strconv.FormatInt(b.delivery.id, 10) {
		return text
	}
	if !b.delivery.held.CompareAndSwap(nil, &m.Result) {
		return text
	}
	stub := wire.Message{ID: m.ID, Result: []byte(stubResult)}.Bytes()
	if b.events {
		return append([]byte("data: "), stub...)
	}
	return stub
}

// resultOf returns the result that mcp-go has found, or the one that it stands for.
func (d *delivery) resultOf(found json.RawMessage) (json.RawMessage, error) {
	if held := d.held.Load(); held != nil && string(found) == stubResult {
		return wire.OneLine(*held), nil
	}
	return wire.OneLine(found), rawjson.Check(found)
}
