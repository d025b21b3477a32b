package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// endless is how far past its limit a line is followed. Node cannot make a string of half that size.
const endless = 1 << 30

// A Skimmer splits a stream into lines, and reads past those that are too long to keep.
type Skimmer struct {
	lines   Reader
	outline outline
}

// NewSkimmer returns a Skimmer that keeps lines of up to limit bytes. The limit may change at any time.
func NewSkimmer(r io.Reader, limit func() int) *Skimmer {
	s := new(Skimmer)
	s.lines = Reader{in: bufio.NewReaderSize(r, pieceSize), limit: limit, refused: s.outline.add}
	return s
}

// A Line is either whole, or was too long to keep.
type Line struct {
	// Text is a whole line with its line break. The caller owns it.
	Text []byte
	// Dropped is set in place of Text. Its ID and Method are those of the line, if that was a message.
	Dropped *Message
}

// Next returns the next line, blank or not, which may come together with the stream's error.
// A line that does not seem to end gives a [TooLongError].
func (s *Skimmer) Next() (Line, error) {
	text, err := s.lines.line()
	tooLong, dropped := errors.AsType[*TooLongError](err)
	if !dropped {
		return Line{Text: text}, err
	}
	defer func() { s.outline = outline{} }()
	err = nil
	for skipped := 0; s.lines.skipping; {
		if skipped > endless {
			return Line{}, tooLong
		}
		text, err = s.lines.in.ReadSlice('\n')
		s.lines.skipping = errors.Is(err, bufio.ErrBufferFull)
		s.outline.add(text)
		skipped += len(text)
	}
	return Line{Dropped: s.outline.message()}, err
}

// An outline is the top level of a JSON object, with nested values emptied. The id may stand
// anywhere in it: the TypeScript SDK puts it last, after a result that may have ids of its own.
type outline struct {
	kept     []byte
	depth    int
	inString bool
	escaped  bool
}

func (o *outline) add(part []byte) {
	const mostKept = 4 << 10
	if len(o.kept) == 0 { // what comes before the object is noise, or an event's "data:"
		start := bytes.IndexByte(part, '{')
		if start < 0 {
			return
		}
		part = part[start:]
	}
	for _, c := range part {
		if len(o.kept) > mostKept {
			return
		}
		before := o.depth
		o.step(c)
		if min(before, o.depth) <= 1 {
			o.kept = append(o.kept, c)
		}
	}
}

func (o *outline) step(c byte) {
	switch {
	case o.escaped:
		o.escaped = false
	case o.inString:
		o.escaped = c == '\\'
		o.inString = c != '"'
	case c == '"':
		o.inString = true
	case c == '{' || c == '[':
		o.depth++
	case c == '}' || c == ']':
		o.depth--
	}
}

func (o *outline) message() *Message {
	object := json.RawMessage(bytes.TrimSpace(o.kept))
	if rawjson.Check(object) != nil {
		return new(Message)
	}
	m := Split(object)
	return &m
}
