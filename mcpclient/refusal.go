package mcpclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// A statusError is an HTTP answer of 400 or above, with the server's own words.
type statusError struct {
	code       int
	retryAfter string
	words      string
	// rpc is the JSON-RPC error in the body, if there is one. Only a server that read the request knows its id.
	rpc   *RPCError
	hasID bool
}

// readRefusal closes the body.
func readRefusal(response *http.Response) *statusError {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, mostKept)) // a part is better than nothing
	refusal := &statusError{
		code:       response.StatusCode,
		retryAfter: response.Header.Get("Retry-After"),
		words:      cmp.Or(string(body), response.Header.Get("WWW-Authenticate")),
		rpc:        errorIn(body),
	}
	if refusal.rpc != nil {
		refusal.words = refusal.rpc.words()
		refusal.hasID = hasID(body)
	}
	return refusal
}

func hasID(message []byte) bool { return !rawjson.Absent(rawjson.Get(message, "id")) }

func (e *statusError) status() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)))
}

func (e *statusError) Error() string {
	text := "it answered " + e.status() + quoted(e.words)
	switch {
	case e.code == http.StatusUnauthorized:
		return text + "; check the entry's headers"
	case e.code == http.StatusTooManyRequests && e.retryAfter != "":
		return fmt.Sprintf("%s; try again later (Retry-After %q)", text, e.retryAfter)
	case e.code == http.StatusTooManyRequests:
		return text + "; try again later"
	}
	return text
}

// asAnswer returns the refusal as the server's own answer to the request.
func (e *statusError) asAnswer() *RPCError {
	if e.rpc == nil {
		return &RPCError{Message: e.status() + quoted(e.words)}
	}
	answer := *e.rpc
	answer.Message += " (" + e.status() + ")"
	return &answer
}

// mayMeanNoSession reports whether a server that has forgotten the session might answer
// so. The specification wants a 404, but the TypeScript and Python SDKs also send 400.
func (e *statusError) mayMeanNoSession() bool {
	if e.rpc != nil && e.rpc.Code == mcp.METHOD_NOT_FOUND {
		return false
	}
	return e.code == http.StatusNotFound || e.code == http.StatusBadRequest
}

// statusOf returns the HTTP status of a refusal, or 0 for another error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.code
	}
	if refusal, ok := errors.AsType[*oauth.RefusedError](err); ok {
		return refusal.Status
	}
	return 0
}

func hasStatus(err error, codes ...int) bool { return slices.Contains(codes, statusOf(err)) }

// rpcErrorOf returns the JSON-RPC error in err, whatever status it came with, or nil.
func rpcErrorOf(err error) *RPCError {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.rpc
	}
	rpc, _ := errors.AsType[*RPCError](err)
	return rpc
}

// quoted returns ": " and a server's words on one line, or "" if there are none.
func quoted(words string) string {
	const mostQuoted = 2000
	line := strings.Join(strings.Fields(strings.ToValidUTF8(words, "\uFFFD")), " ")
	if line == "" {
		return ""
	}
	return ": " + safetext.Cut(line, mostQuoted)
}

// errorIn returns the error of a JSON-RPC response, or nil if message is none or has none.
func errorIn(message []byte) *RPCError {
	failure := rawjson.Get(message, "error")
	if rawjson.Absent(failure) || !json.Valid(message) {
		return nil
	}
	if rawjson.Get(message, "jsonrpc") == nil && rawjson.Get(failure, "message") == nil {
		return nil // another kind of error, whose words may be under any key
	}
	return readError(failure)
}

// readError takes a JSON-RPC error in any shape.
func readError(failure json.RawMessage) *RPCError {
	return &RPCError{
		Code:    rawjson.Int(failure, "code"),
		Message: cmp.Or(rawjson.Text(failure, "message"), rawjson.Text(failure), string(failure)),
		Data:    rawjson.Get(failure, "data"),
	}
}
