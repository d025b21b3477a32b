package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// A strayError is one that a server sent without the id of any request.
type strayError struct {
	words *RPCError
	at    time.Time
}

func (c *conn) noteStray(failure json.RawMessage) {
	stray := &strayError{words: readError(failure), at: time.Now()}
	c.stray.Store(stray)
	c.sup.output.add("error", []byte(stray.words.words()))
}

// withStraySince adds a stray error to a timeout, which it may well explain.
func (c *conn) withStraySince(since time.Time, err error) error {
	stray := c.stray.Load()
	if stray == nil || stray.at.Before(since) || !errors.Is(err, ErrTimeout) {
		return err
	}
	return withStray(err, stray.words)
}

// withStray leaves stray out of the chain, as it is not known to be the answer.
func withStray(err error, stray *RPCError) error {
	return fmt.Errorf("%w; meanwhile it sent an error for no request%s", err, quoted(stray.words()))
}
