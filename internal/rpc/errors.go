package rpc

import (
	"encoding/json"
	"errors"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Error is a JSON-RPC error object. A handler returns one to choose the code.
type Error = jsonrpc2.Error

// Error codes. All but CodeFailed are JSON-RPC's own.
const (
	CodeParseError     = jsonrpc2.CodeParseError
	CodeInvalidRequest = jsonrpc2.CodeInvalidRequest
	CodeMethodNotFound = jsonrpc2.CodeMethodNotFound
	CodeInvalidParams  = jsonrpc2.CodeInvalidParams
	CodeInternalError  = jsonrpc2.CodeInternalError
	CodeFailed         = -32000 // the request was right, and did not succeed
)

var (
	// ErrClosed is the failure of a call whose answer can no longer come.
	ErrClosed = errors.New("the connection was closed")
	// ErrCancelled is the cause of a handler's context after the peer's "cancel".
	ErrCancelled = errors.New("the caller cancelled it")
)

// A RemoteError is the peer's answer to a call that failed.
type RemoteError struct{ RPC *Error }

func (e RemoteError) Error() string { return e.RPC.Message }

// AsError returns the [Error] in err, or else one with [CodeFailed] and err's text.
func AsError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	return &Error{
		Code:    CodeFailed,
		Message: err.Error(),
	}
}

// DecodeError reads a JSON-RPC error object.
func DecodeError(data json.RawMessage) RemoteError {
	failure := &Error{
		Code:    int64(rawjson.Int(data, "code")),
		Message: rawjson.Text(data, "message"),
	}
	if details := rawjson.Get(data, "data"); details != nil {
		failure.Data = &details
	}
	return RemoteError{RPC: failure}
}
