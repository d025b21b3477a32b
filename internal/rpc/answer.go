package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

var null = json.RawMessage("null")

// receive runs on the reader. A cancel is done there, so that nothing can hold it back.
func (c *Conn) receive(request Request) {
	switch {
	case request.Method == "cancel":
		count := c.requests.cancel(rawjson.Get(request.Params, "id"))
		c.replyOutOfTurn(request.ID, fmt.Appendf(nil, `{"cancelled":%d}`, count), nil)
	case request.ID == nil && c.opts.Notified != nil:
		notification := request // so that only this case allocates
		c.opts.Notified(&notification)
	default:
		if err := c.requests.add(request); err != nil {
			c.replyOutOfTurn(request.ID, nil, notRun(err))
		}
	}
}

func notRun(reason error) error { return fmt.Errorf("not run: %w", reason) }

// handle runs the handler, and turns its panic into an error.
func (c *Conn) handle(ctx context.Context, request *Request) (result json.RawMessage, err error) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		message := "internal error"
		if c.opts.Panicked != nil {
			message = c.opts.Panicked(request, value, debug.Stack())
		}
		err = &Error{
			Code:    CodeInternalError,
			Message: message,
		}
	}()
	return c.opts.Handle(ctx, request)
}

// reply answers the request with id. A notification has no id, and gets no answer.
func (c *Conn) reply(id, result json.RawMessage, err error) {
	if id == nil {
		return
	}
	if result == nil {
		result = null
	}
	response := &jsonrpc2.Response{
		ID:     verbatim(id),
		Result: &result,
	}
	if err != nil {
		response.Error = AsError(err)
	}
	_ = c.library.SendResponse(context.Background(), response) // it fails only if no one is listening
}

// replyOutOfTurn sends an answer that did not wait its turn, and so has a bound of its own.
func (c *Conn) replyOutOfTurn(id, result json.RawMessage, err error) {
	const ordinarySize = 256 // of a refusal, without its id
	c.out.outOfTurnBytes.Add(int64(ordinarySize + len(id)))
	c.reply(id, result, err)
}
