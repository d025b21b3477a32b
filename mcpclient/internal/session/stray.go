package session

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A strayError is one that a server sent without the id of any request.
type strayError struct {
	words *failure.RPCError
	at    time.Time
}

// NoteStray implements [web.Peer].
func (c *Conn) NoteStray(raw json.RawMessage) {
	stray := &strayError{words: failure.ReadError(raw), at: time.Now()}
	c.stray.Store(stray)
	c.output.add("error", []byte(stray.words.Words()))
}

// withStraySince adds a stray error to a timeout, which it may well explain.
func (c *Conn) withStraySince(since time.Time, err error) error {
	stray := c.stray.Load()
	if stray == nil || stray.at.Before(since) || !errors.Is(err, ErrTimeout) {
		return err
	}
	return failure.WithStray(err, stray.words)
}
