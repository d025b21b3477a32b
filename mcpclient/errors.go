package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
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
	return fmt.Sprintf("server %q: %v. The call was sent, so its outcome is unknown; check before repeating it", e.Server, e.Err)
}

func (e *CallError) Unwrap() error { return e.Err }

// An RPCError is a server's own JSON-RPC error.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string {
	text := fmt.Sprintf("the server answered with error %d: %s", e.Code, e.Message)
	if len(e.Data) > 0 && string(e.Data) != "null" {
		text += " " + string(e.Data)
	}
	return text
}

// ErrTimeout is in the chain of every error that a time limit caused.
var ErrTimeout = errors.New("timed out")

// ErrStateLost is in the chain of the error of a call under which its server ended.
var ErrStateLost = errors.New("it starts again on its next use, and its state may be gone")

var errStopped = errors.New("it was stopped")

func needsLogin(err error) bool {
	_, ok := errors.AsType[*oauth.LoginError](err)
	return ok
}

func unreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// unsentError marks a failure after which the server cannot have run the request.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

func unsent(err error) bool {
	_, ok := errors.AsType[unsentError](err)
	return ok
}
