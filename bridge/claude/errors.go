package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Error is a failed request.
type Error struct {
	Status  int // 0 if the connection or the stream failed
	Type    string
	Message string
	Header  http.Header
	// Body is the API's own error object, if it sent one.
	Body json.RawMessage
}

func newError(status int, header http.Header, body string) *Error {
	e := &Error{Status: status, Header: header}
	if data := []byte(body); rawjson.Check(data) == nil && rawjson.Get(data, "error") != nil {
		e.Body = rawjson.Clean(data)
		e.Type, e.Message = rawjson.Text(data, "error", "type"), rawjson.Text(data, "error", "message")
	}
	e.Message = cmp.Or(e.Message, http.StatusText(status))
	return e
}

func (e *Error) Error() string {
	switch {
	case e.Status == http.StatusUnauthorized:
		return fmt.Sprintf("the API refused the key (401): %s; check %s", e.Message, keyName())
	case e.Status != 0:
		return fmt.Sprintf("the API answered %s: %s", strings.TrimSpace(strconv.Itoa(e.Status)+" "+e.Type), e.Message)
	case e.Type != "":
		return fmt.Sprintf("the API's stream failed with %s: %s", e.Type, e.Message)
	}
	return e.Message
}

// RetryAfter says whether the request is worth another try after so many
// failures, and when. A wait of over a minute is not.
func (e *Error) RetryAfter(failures int) (time.Duration, bool) {
	const first, longest, longestAsked = 500 * time.Millisecond, 8 * time.Second, time.Minute
	passing := e.Status == http.StatusRequestTimeout || e.Status == http.StatusConflict || e.Status == http.StatusTooManyRequests || e.Status >= 500 ||
		e.Status == 0 && e.Type != "invalid_request_error"
	if should := e.Header.Get("X-Should-Retry"); should != "" {
		passing = should == "true"
	}
	if !passing || rawjson.Text(e.Body, "error", "details", "error_code") == "enforced_spend_limit_reached" {
		return 0, false
	}
	if seconds, err := strconv.ParseFloat(e.Header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return time.Duration(seconds * float64(time.Second)), seconds <= longestAsked.Seconds()
	}
	delay := min(first<<min(failures-1, 8), longest)
	return delay - rand.N(delay/4), true
}
