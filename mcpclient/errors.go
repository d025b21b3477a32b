package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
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
	return fmt.Sprintf("server %q: %v. The call was sent, so its outcome is unknown; check before repeating it",
		e.Server, e.Err)
}

func (e *CallError) Unwrap() error { return e.Err }

// An RPCError is a server's own JSON-RPC error. Its Code is 0 if it came as a bare HTTP status.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string {
	if e.Code == 0 {
		return "the server answered with an error: " + e.words()
	}
	return fmt.Sprintf("the server answered with error %d: %s", e.Code, e.words())
}

func (e *RPCError) words() string {
	if rawjson.Absent(e.Data) {
		return e.Message
	}
	return e.Message + " " + string(e.Data)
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

// A markedError says whether the server may have run the request. The outermost
// mark counts, since a call can fail for the failure of another request.
type markedError interface {
	error
	sent() bool
}

// unsentError marks a failure after which the server cannot have run the request.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }
func (unsentError) sent() bool      { return false }

// reachedError marks a failure that came after the server took the request.
type reachedError struct{ error }

func (e reachedError) Unwrap() error { return e.error }
func (reachedError) sent() bool      { return true }

func unsent(err error) bool {
	mark, marked := errors.AsType[markedError](err)
	return marked && !mark.sent()
}
