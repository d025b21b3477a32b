package grep

import (
	"context"
	"io"
	"unicode/utf8"
)

// A reader gives text to package regexp, and ends it early when the context
// ends. That is the only way to stop a match attempt that has begun.
type reader struct {
	ctx   context.Context
	text  []byte
	at    int
	count int
}

func (r *reader) ReadRune() (char rune, width int, err error) {
	const runesPerCheck = 64
	if r.at >= len(r.text) || r.count%runesPerCheck == 0 && r.ctx.Err() != nil {
		return 0, 0, io.EOF
	}
	r.count++
	char, width = utf8.DecodeRune(r.text[r.at:])
	r.at += width
	return char, width, nil
}
