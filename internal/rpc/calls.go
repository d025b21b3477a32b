package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// Call sends a request, whose params are valid JSON without line breaks, and
// waits for the answer. It fails with a [RemoteError], [ErrClosed] or the cause
// of ctx. The peer is not told when ctx ends.
func (c *Conn) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := context.AfterFunc(c.calls.answerable, func() { cancel(c.Err()) })
	defer stop()

	id := c.calls.add(method, params)
	err := c.library.Call(ctx, method, nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
	answer := c.calls.remove(id)
	switch {
	case answer.Error != nil:
		return nil, DecodeError(answer.Error)
	case answer.Result != nil: // even if the peer has hung up since
		return answer.Result, nil
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, cmp.Or(c.Err(), ErrClosed)
}

// calls holds the payloads of our open requests, of which the library knows only the ids.
type calls struct {
	// answerable ends, with the reason, when no answer can come any more.
	answerable context.Context
	fail       context.CancelCauseFunc

	mu     sync.Mutex
	lastID uint64
	open   map[uint64]*call
}

type call struct {
	request wire.Message
	answer  wire.Message
}

func newCalls() *calls {
	c := &calls{open: make(map[uint64]*call)}
	c.answerable, c.fail = context.WithCancelCause(context.Background())
	return c
}

func (c *calls) add(method string, params json.RawMessage) (id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	request := wire.Message{
		ID:     rawjson.Number(int(c.lastID)),
		Method: method,
		Params: params,
	}
	c.open[c.lastID] = &call{request: request}
	return c.lastID
}

func (c *calls) request(id uint64) wire.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open[id].request
}

func (c *calls) setAnswer(id uint64, answer wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.open[id]; call != nil {
		call.answer = answer
	}
}

func (c *calls) remove(id uint64) (answer wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer = c.open[id].answer
	delete(c.open, id)
	return answer
}
