package web

import (
	"bytes"
	"io"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A boundedBody fails at a message that is over the limit. mcp-go's own limit is fixed when its transport is made.
type boundedBody struct {
	io.ReadCloser
	limit    func() int
	events   bool      // each event is a message, and else the whole body is one
	delivery *delivery // is nil for a stream that is no request's

	size    int  // of the message so far
	midLine bool // the latest line has text, and has not ended
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.count(buffer[:n])
	if b.size <= b.limit() {
		return n, err
	}
	err = &wire.TooLongError{Limit: b.limit()}
	if b.delivery != nil {
		b.delivery.abort(err) // or mcp-go would resume the stream, and be sent the same
	}
	return 0, err
}

func (b *boundedBody) count(chunk []byte) {
	if !b.events {
		b.size += len(chunk)
		return
	}
	for piece := range bytes.Lines(chunk) {
		b.size += len(piece)
		hasText := b.midLine || len(bytes.TrimRight(piece, "\r\n")) > 0
		ended := piece[len(piece)-1] == '\n'
		if ended && !hasText {
			b.size = 0
		}
		b.midLine = hasText && !ended
	}
}

// droppedResult stands for an answer that was over the limit.
const droppedResult = `{"mcpbridge/dropped":true}`

// A skimmedBody is the stream of legacy SSE, with a stub in place of each answer
// that is over the limit. All calls share that stream, so it must go on.
type skimmedBody struct {
	io.Closer
	lines  *wire.Skimmer
	unread []byte
	err    error
}

func skim(body io.ReadCloser, limit func() int) *skimmedBody {
	const otherFields = 1 << 10 // what is kept must pass a boundedBody, with the rest of its event
	return &skimmedBody{Closer: body, lines: wire.NewSkimmer(body, func() int { return limit() - otherFields })}
}

func (b *skimmedBody) Read(buffer []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		var line wire.Line
		line, b.err = b.lines.Next()
		b.unread = line.Text
		if m := line.Dropped; m != nil && m.ID != nil && m.Method == "" {
			b.unread = append([]byte("data: "), wire.Message{ID: m.ID, Result: []byte(droppedResult)}.Bytes()...)
		}
	}
	n := copy(buffer, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
