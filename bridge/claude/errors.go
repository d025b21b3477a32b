package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// An Error is a failed request.
type Error struct {
	Status int // 0 if the connection or the stream failed
	Type   string
	// Message is what the API or a gateway said, on one line and without credentials.
	Message   string
	RequestID string
	Header    http.Header
	// Body is the API's own error object, if it sent one.
	Body json.RawMessage

	credential string // the name of the setting that the request took its key from
	keyless    bool   // true if the request had none
}

func howToSetKey() string {
	return fmt.Sprintf("set %s, or %s for a gateway's token%s", keyName(), tokenName(),
		advice.Pick(", or store it with `mcpbridge secret set`. A stored key is used only if no base URL or custom headers are set", ""))
}

// newError reads an error's body, from which hide removes the credentials.
func newError(status int, header http.Header, body string, hide func(string) string) *Error {
	e := &Error{Status: status, Header: header, RequestID: requestID(header)}
	words := body
	if data := []byte(body); rawjson.Check(data) == nil {
		words = cmp.Or(wordsIn(data), body)
		e.Type = excerpt(hide(rawjson.Text(data, "error", "type")))
		e.RequestID = cmp.Or(e.RequestID, excerpt(hide(rawjson.Text(data, "request_id"))))
		hidden := []byte(hide(body))
		if rawjson.Check(hidden) == nil && rawjson.Kind(rawjson.Get(hidden, "error")) == '{' {
			e.Body = rawjson.Clean(hidden)
		}
	}
	e.Message = cmp.Or(excerpt(hide(words)), http.StatusText(status), "no reason was given")
	return e
}

// wordsIn finds the message in the API's error object, or in one of the shapes that gateways use.
func wordsIn(data []byte) string {
	return cmp.Or(
		rawjson.Text(data, "error", "message"),
		rawjson.Text(data, "message"),
		rawjson.Text(data, "Message"),
		rawjson.Text(data, "error"),
		rawjson.Text(data, "detail"),
		rawjson.Text(data, "detail", "message"),
		rawjson.Text(data, "detail", "error"),
	)
}

// excerpt makes one bounded line of a text that may be a whole web page.
func excerpt(text string) string {
	const longest = 2000
	text = strings.Join(strings.Fields(text), " ")
	return safetext.Line(safetext.CutBytes(strings.ToValidUTF8(text, ""), longest))
}

func requestID(header http.Header) string {
	return excerpt(cmp.Or(header.Get("Request-Id"), header.Get("X-Request-Id"), header.Get("X-Amzn-Requestid")))
}

func (e *Error) Error() string {
	message := e.Message
	if e.RequestID != "" {
		message += " (request " + e.RequestID + ")"
	}
	switch {
	case e.Status == http.StatusUnauthorized && e.keyless:
		return fmt.Sprintf("no API key was sent, and the server wants one (401): %s; %s", message, howToSetKey())
	case e.Status == http.StatusUnauthorized:
		return fmt.Sprintf("the API refused the key (401): %s; check %s", message, cmp.Or(e.credential, keyName()))
	case e.Status != 0:
		return fmt.Sprintf("the API answered %s: %s", strings.TrimSpace(strconv.Itoa(e.Status)+" "+e.Type), message)
	case e.Type != "":
		return fmt.Sprintf("the API's stream failed with %s: %s", e.Type, message)
	}
	return message
}

// Code returns the API's details.error_code, such as "media_processing_failed", or "".
func (e *Error) Code() string { return rawjson.Text(e.Body, "error", "details", "error_code") }

// Paths returns the API's details.paths, which name the parts of the request that it refused.
func (e *Error) Paths() []string {
	return rawjson.Texts(rawjson.Get(e.Body, "error", "details", "paths"))
}
