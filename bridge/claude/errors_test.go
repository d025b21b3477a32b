package claude_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func refusal(t *testing.T, credentials claude.Credentials, status int, body string) *claude.Error {
	t.Helper()
	client := clientOf(t, credentials, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Request-Id", "gw_1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
	_, err := client.Stream(t.Context(), emptyRequest, ignore)
	failure, ok := errors.AsType[*claude.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *claude.Error", err)
	}
	return failure
}

func TestAGatewaysWordsAreShown(t *testing.T) {
	for body, want := range map[string]string{
		`{"message":"no defer_loading"}`:  "no defer_loading",
		`{"error":"no such route"}`:       "no such route",
		`{"error":{"message":"no room"}}`: "no room",
		`{"detail":"not here"}`:           "not here",
		`{"detail":[{"msg":"extra"}]}`:    `{"detail":[{"msg":"extra"}]}`,
		`["odd"]`:                         `["odd"]`,
		"upstream\nis down\n":             "upstream is down",
		"":                                "Bad Request",
		strings.Repeat("€", 1000):         strings.Repeat("€", 666) + "…",
	} {
		failure := refusal(t, dummy, http.StatusBadRequest, body)
		testkit.Equal(t, failure.Message, want)
		testkit.Equal(t, failure.Error(), "the API answered 400: "+want+" (request gw_1)")
	}
}

func TestAnErrorsDetails(t *testing.T) {
	failure := refusal(t, dummy, http.StatusBadRequest, `{"error":{"message":"bad file",
		"details":{"error_code":"media_processing_failed","paths":["messages.0.content.1"]}}}`)
	testkit.Equal(t, failure.Code(), "media_processing_failed")
	testkit.Equal(t, fmt.Sprint(failure.Paths()), "[messages.0.content.1]")
}

func TestAnErrorHidesCredentials(t *testing.T) {
	credentials := claude.Credentials{AuthToken: "tok/en-1", Headers: "X-Gateway: Basic c2VjcmV0cw\nX-Retries: 1"}
	failure := refusal(t, credentials, http.StatusUnauthorized, `{"error":{"message":"1 of tok\/en-1, c2VjcmV0cw"}}`)
	testkit.Contains(t, failure.Error(), "1 of [hidden], [hidden]", "check Credentials.AuthToken")
	testkit.Contains(t, string(failure.Body), "1 of [hidden], [hidden]")
}

func TestRetryHints(t *testing.T) {
	for _, c := range []struct {
		status int
		header http.Header
		wait   time.Duration
		retry  bool
	}{
		{429, http.Header{"Retry-After-Ms": {"250"}, "Retry-After": {"9"}}, 250 * time.Millisecond, true},
		{429, http.Header{"Retry-After-Ms": {"soon"}, "Retry-After": {"1.5"}}, 1500 * time.Millisecond, true},
		{429, http.Header{"Retry-After": {"Mon, 02 Jan 2006 15:04:05 GMT"}}, 0, true},
		{429, http.Header{"Retry-After": {"-1"}}, 0, true},
		{429, http.Header{"Retry-After": {"61"}}, 61 * time.Second, false},
		{400, http.Header{"Retry-After": {"1"}}, 0, false},
		{400, http.Header{"Retry-After": {"1"}, "X-Should-Retry": {"true"}}, time.Second, true},
		{500, http.Header{"X-Should-Retry": {"false"}}, 0, false},
		{500, http.Header{"Retry-After": {"1"}, "X-Should-Retry": {"maybe"}}, time.Second, true},
	} {
		t.Run(fmt.Sprint(c.status, c.header), func(t *testing.T) {
			wait, retry := (&claude.Error{Status: c.status, Header: c.header}).RetryAfter(1)
			testkit.Equal(t, wait, c.wait)
			testkit.Equal(t, retry, c.retry)
		})
	}
	for _, distant := range []string{"1e300", "Fri, 01 Jan 2100 00:00:00 GMT"} {
		wait, retry := (&claude.Error{Status: 429, Header: http.Header{"Retry-After": {distant}}}).RetryAfter(1)
		if retry || wait < time.Hour {
			t.Errorf("retry-after %s gave a wait of %v and retry %v", distant, wait, retry)
		}
	}
}
