package web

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

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// A StatusError is an HTTP answer of 400 or above, with the server's own words.
type StatusError struct {
	code       int
	retryAfter string
	words      string
	// rpc is the JSON-RPC error in the body, if there is one. Only a server that read the request knows its id.
	rpc   *failure.RPCError
	hasID bool
}

// readRefusal closes the body.
func readRefusal(response *http.Response) *StatusError {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, mostKept)) // a part is better than nothing
	refusal := &StatusError{
		code:       response.StatusCode,
		retryAfter: response.Header.Get("Retry-After"),
		words:      cmp.Or(string(body), response.Header.Get("WWW-Authenticate")),
		rpc:        errorIn(body),
	}
	if refusal.rpc != nil {
		refusal.words = refusal.rpc.Words()
		refusal.hasID = hasID(body)
	}
	return refusal
}

func hasID(message []byte) bool { return !rawjson.Absent(rawjson.Get(message, "id")) }

func (e *StatusError) status() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)))
}

func (e *StatusError) Error() string {
	text := "it answered " + e.status() + failure.Quoted(e.words)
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

// IsAnswer reports whether the refusal is the server's own. Without the request's
// id, some statuses may be those of a gateway behind which the tool ran.
func (e *StatusError) IsAnswer() bool {
	return e.hasID || e.code < http.StatusInternalServerError && !httpstatus.Temporary(e.code)
}

// AsAnswer returns the refusal as the server's own answer to the request.
func (e *StatusError) AsAnswer() *failure.RPCError {
	if e.rpc == nil {
		return &failure.RPCError{Message: e.status() + failure.Quoted(e.words)}
	}
	answer := *e.rpc
	answer.Message += " (" + e.status() + ")"
	return &answer
}

// MayMeanNoSession reports whether a server that has forgotten the session might answer
// so. The specification wants a 404, but the TypeScript and Python SDKs also send 400.
func (e *StatusError) MayMeanNoSession() bool {
	if e.rpc != nil && e.rpc.Code == mcp.METHOD_NOT_FOUND {
		return false
	}
	return e.code == http.StatusNotFound || e.code == http.StatusBadRequest
}

// StatusOf returns the HTTP status of a refusal, or 0 for another error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.code
	}
	if refusal, ok := errors.AsType[*oauth.RefusedError](err); ok {
		return refusal.Status
	}
	return 0
}

// HasStatus reports whether err is a refusal with one of the codes.
func HasStatus(err error, codes ...int) bool { return slices.Contains(codes, StatusOf(err)) }

// RPCErrorOf returns the JSON-RPC error in err, whatever status it came with, or nil.
func RPCErrorOf(err error) *failure.RPCError {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.rpc
	}
	rpc, _ := errors.AsType[*failure.RPCError](err)
	return rpc
}

// errorIn returns the error of a JSON-RPC response, or nil if message is none or has none.
func errorIn(message []byte) *failure.RPCError {
	raw := rawjson.Get(message, "error")
	if rawjson.Absent(raw) || !json.Valid(message) {
		return nil
	}
	if rawjson.Get(message, "jsonrpc") == nil && rawjson.Get(raw, "message") == nil {
		return nil // another kind of error, whose words may be under any key
	}
	return failure.ReadError(raw)
}
