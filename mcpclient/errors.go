package mcpclient

import (
	"errors"
	"fmt"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A CallError says why a request has no result, and whether it may have run.
type CallError struct {
	Server string
	// Sent is true if the server may have acted on the request.
	Sent bool
	Err  error
}

func (e *CallError) Error() string {
	if !e.Sent {
		return fmt.Sprintf("not run: server %q: %v", e.Server, e.Err)
	}
	return fmt.Sprintf("server %q: %v. The call was sent, so its outcome is unknown; check before repeating it",
		e.Server, e.Err)
}

func (e *CallError) Unwrap() error { return e.Err }

// An RPCError is a server's own JSON-RPC error: its Code, Message and Data.
// The Code is 0 if it came as a bare HTTP status.
type RPCError = failure.RPCError

// ErrTimeout is in the chain of every error that a time limit caused.
var ErrTimeout = session.ErrTimeout

// ErrStateLost is in the chain of the error of a call under which its server ended.
var ErrStateLost = errors.New("it starts again on its next use, and its state may be gone")
