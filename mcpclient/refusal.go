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

// readRefusal closes the body. The secrets are those that the config's masker cannot know.
func readRefusal(response *http.Response, secrets []string) *statusError {
	defer response.Body.Close()
	read, _ := io.ReadAll(io.LimitReader(response.Body, mostKept)) // a part is better than nothing
	text := string(read)
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	refusal := &statusError{
		code:       response.StatusCode,
		retryAfter: response.Header.Get("Retry-After"),
		words:      cmp.Or(text, response.Header.Get("WWW-Authenticate")),
		rpc:        errorIn([]byte(text)),
	}
	if refusal.rpc != nil {
		refusal.words = refusal.rpc.words()
		refusal.hasID = !rawjson.Absent(rawjson.Get([]byte(text), "id"))
	}
	return refusal
}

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

// hasStatus reports whether err is a refusal with one of the statuses.
func hasStatus(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(codes, refusal.code)
}

// passing reports whether the same request may well succeed in a moment.
func passing(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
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
	if rawjson.Check(message) != nil || rawjson.Absent(rawjson.Get(message, "error")) {
		return nil
	}
	failure := rawjson.Get(message, "error")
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
