// Package failure has the errors that pass from a transport up to the pool: what a server said, and how far a
// request got.
package failure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// An RPCError is a server's own JSON-RPC error. Its Code is 0 if it came as a bare HTTP status.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string {
	if e.Code == 0 {
		return "the server answered with an error: " + e.Words()
	}
	return fmt.Sprintf("the server answered with error %d: %s", e.Code, e.Words())
}

// Words returns what the server said.
func (e *RPCError) Words() string {
	if rawjson.Absent(e.Data) {
		return e.Message
	}
	return e.Message + " " + string(e.Data)
}

// Quoted returns ": " and a server's words on one line, or "" if there are none.
func Quoted(words string) string {
	const mostQuoted = 2000
	line := strings.Join(strings.Fields(strings.ToValidUTF8(words, "\uFFFD")), " ")
	if line == "" {
		return ""
	}
	return ": " + safetext.Cut(line, mostQuoted)
}

// ReadError takes a JSON-RPC error in any shape.
func ReadError(raw json.RawMessage) *RPCError {
	return &RPCError{
		Code:    rawjson.Int(raw, "code"),
		Message: cmp.Or(rawjson.Text(raw, "message"), rawjson.Text(raw), string(raw)),
		Data:    rawjson.Get(raw, "data"),
	}
}

// WithStray adds an error that the server sent for no request. It stays out of the chain, as it may not be the answer.
func WithStray(err error, stray *RPCError) error {
	return fmt.Errorf("%w; meanwhile it sent an error for no request%s", err, Quoted(stray.Words()))
}

// NeedsLogin reports whether only a new sign-in can help.
func NeedsLogin(err error) bool {
	_, ok := errors.AsType[*oauth.LoginError](err)
	return ok
}

// Unreachable reports whether the server took no connection.
func Unreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// A markedError says whether the server may have run the request. The outermost
// mark counts, since a call can fail for the failure of another request.
type markedError struct {
	error
	sent bool
}

func (e markedError) Unwrap() error { return e.error }

// Unsent marks a failure after which the server cannot have run the request.
func Unsent(err error) error { return markedError{error: err} }

// Reached marks a failure that came after the server took the request.
func Reached(err error) error { return markedError{error: err, sent: true} }

// IsUnsent reports whether the server cannot have run the request.
func IsUnsent(err error) bool {
	mark, marked := errors.AsType[markedError](err)
	return marked && !mark.sent
}

// IsReached reports whether the server is known to have taken the request.
func IsReached(err error) bool {
	mark, marked := errors.AsType[markedError](err)
	return marked && mark.sent
}
