// Package wire carries JSON-RPC messages, one a line, over pipes and sockets.
// Both sides of the daemon use it: towards stdio servers and towards clients.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unicode"
)

// MaxMessage is the default limit on one message, in bytes.
const MaxMessage = 64 << 20

// A TooLongError reports a line past the reader's limit.
type TooLongError struct{ Limit int }

func (e *TooLongError) Error() string {
	return fmt.Sprintf("a message is longer than the limit of %d bytes (limits.messageBytes)", e.Limit)
}

// A Reader splits a stream into lines of bounded length.
type Reader struct {
	in       *bufio.Reader
	limit    func() int
	refused  func(part []byte) // if set, is given what has been read of a line that is refused
	skipping bool              // inside a line that was refused
	ended    bool
}

// NewReader returns a Reader of lines up to limit bytes; 0 means [MaxMessage].
func NewReader(r io.Reader, limit int) *Reader {
	if limit <= 0 {
		limit = MaxMessage
	}
	return &Reader{in: bufio.NewReaderSize(r, pieceSize), limit: func() int { return limit }}
}

const pieceSize = 64 << 10

// pieces halves the garbage that a long line leaves behind.
var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// BeforeHugeLine is called, if set, before a line of more than 16 MiB is allocated.
// It is for a program that owns its heap, and can free the last such line first.
var BeforeHugeLine atomic.Pointer[func()]

const hugeLine = 16 << 20

// Next returns the next line that is not blank, trimmed; the caller owns it.
// A line past the limit gives a [TooLongError] as soon as that is known, and
// the following call goes on after that line's end.
func (r *Reader) Next() ([]byte, error) {
	line, err := r.NextIndented()
	return bytes.TrimSpace(line), err
}

// NextIndented is [Reader.Next], but trims only the line's end.
func (r *Reader) NextIndented() ([]byte, error) {
	for {
		line, err := r.line()
		r.ended = err != nil
		line = bytes.TrimRightFunc(line, unicode.IsSpace)
		if len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Ended reports whether the stream ended before the newline of the latest line, which may then be only a part.
func (r *Reader) Ended() bool { return r.ended }

// line gathers a long line in pooled pieces, so that it is allocated once, at its true size.
func (r *Reader) line() ([]byte, error) {
	var parts [][]byte
	defer func() {
		for _, part := range parts {
			pieces.Put((*[pieceSize]byte)(part))
		}
	}()
	for {
		part, err := r.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case r.skipping && more:
		case r.skipping:
			r.skipping = false
			return nil, err
		case len(parts)*pieceSize+len(bytes.TrimSuffix(part, newline)) > r.limit():
			r.skipping = more
			return nil, r.refuse(parts, part)
		case more:
			piece := pieces.Get().(*[pieceSize]byte)[:]
			copy(piece, part)
			parts = append(parts, piece)
		case parts == nil:
			return bytes.Clone(part), err
		default:
			return join(append(parts, part)), err
		}
	}
}

func join(parts [][]byte) []byte {
	if before := BeforeHugeLine.Load(); before != nil && len(parts) > hugeLine/pieceSize {
		(*before)()
	}
	return bytes.Join(parts, nil)
}

func (r *Reader) refuse(parts [][]byte, last []byte) error {
	if r.refused != nil {
		for _, part := range parts {
			r.refused(part)
		}
		r.refused(last)
	}
	return &TooLongError{r.limit()}
}

var newline = []byte{'\n'}
