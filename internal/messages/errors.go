package messages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Refuse returns an error that [WriteError] answers with that status.
func Refuse(status int, format string, args ...any) error {
	return &claude.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// refuseThread has the error code on which the SDKs send a request again with its whole history.
// A thread's later requests name no tools, so the bridge could not tell that they are its to serve.
func refuseThread() error {
	const message = "a local toolset cannot be used on a server-held thread; " +
		"leave out `thread` and send the whole history"
	const shape = `{"type":"error","error":{"type":"invalid_request_error","message":%s,` +
		`"details":{"error_code":"thread_unsupported_request"}}}`
	return &claude.Error{
		Status:  http.StatusBadRequest,
		Message: message,
		Body:    fmt.Appendf(nil, shape, rawjson.String("mcpbridge: "+message)),
	}
}

var errorTypes = map[int]string{
	http.StatusBadRequest:            "invalid_request_error",
	http.StatusUnauthorized:          "authentication_error",
	http.StatusPaymentRequired:       "billing_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusGatewayTimeout:        "timeout_error",
}

// describe gives err the API's shape. The API's own errors stay as they came.
func describe(err error) (status int, header http.Header, body json.RawMessage) {
	failure, ok := errors.AsType[*claude.Error](err)
	if !ok {
		failure = &claude.Error{Status: http.StatusInternalServerError, Message: err.Error()}
	}
	const overloaded = 529
	status = failure.Status
	if failure.Type == "overloaded_error" {
		status = cmp.Or(status, overloaded)
	}
	if status < http.StatusBadRequest {
		status = http.StatusBadGateway
	}
	if failure.Body != nil {
		return status, failure.Header, failure.Body
	}
	return status, failure.Header, fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s}}`,
		cmp.Or(errorTypes[status], "api_error"), rawjson.String("mcpbridge: "+failure.Message))
}

// WriteError answers with err in the API's shape.
func WriteError(w http.ResponseWriter, err error) {
	status, header, body := describe(err)
	noRetry := w.Header().Get("X-Should-Retry") == "false"
	relayHeaders(w.Header(), header)
	if noRetry {
		w.Header().Set("X-Should-Retry", "false")
	}
	writeJSON(w, status, body)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func relayHeaders(to, from http.Header) {
	for name, values := range from {
		if name == "Request-Id" || name == "X-Should-Retry" ||
			strings.HasPrefix(name, "Retry-After") || strings.HasPrefix(name, "Anthropic-") {
			to[name] = values
		}
	}
}
