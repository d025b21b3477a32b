package tool

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

// A Result is a whole MCP result. A [Func] returns one to give images or several blocks.
type Result json.RawMessage

// TextResult returns an MCP result of one text.
func TextResult(text string) json.RawMessage { return textResult(text, false) }

// ErrorResult returns the MCP result of a call that failed.
func ErrorResult(err error) json.RawMessage { return textResult(err.Error(), true) }

func textResult(text string, isError bool) json.RawMessage {
	return fmt.Appendf(nil, `{"content":[%s],"isError":%t}`, textblock.New(text), isError)
}

// A ResultStore keeps the whole text of results that the model saw shortened.
// An id is 26 upper-case letters and digits. If the store also has a method
// Remove(id string) error, that is given the results which the model never got.
type ResultStore interface {
	Put(id string, content io.Reader) error
	Open(id string) (io.ReadSeekCloser, error)
}

// A UsageError is a request that is wrong as it stands, such as one for an unknown tool.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
