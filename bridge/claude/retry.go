package claude

import (
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// The SDK's retry rules are not exported, and would wait for as long as a server asks.
const (
	firstDelay       = 500 * time.Millisecond
	longestDelay     = 8 * time.Second
	longestAskedWait = time.Minute
)

// RetryAfter says whether the request is worth another try after so many
// failures, and when. A wait of over a minute is not.
func (e *Error) RetryAfter(failures int) (time.Duration, bool) {
	if !e.mayPass() {
		return 0, false
	}
	if wait, asked := askedWait(e.Header); asked {
		return wait, wait <= longestAskedWait
	}
	doublings := min(max(failures-1, 0), 8)
	delay := min(firstDelay<<doublings, longestDelay)
	return delay - rand.N(delay/4), true
}

// mayPass reports whether the same request could succeed later.
func (e *Error) mayPass() bool {
	if code := e.Code(); code == "enforced_spend_limit_reached" || code == "contract_spend_limit_reached" {
		return false
	}
	switch e.Header.Get("X-Should-Retry") {
	case "true":
		return true
	case "false":
		return false
	}
	switch e.Status {
	case 0:
		return e.Type != "invalid_request_error"
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	return e.Status >= http.StatusInternalServerError
}

// askedWait reads retry-after-ms, or else retry-after as seconds or as a date.
func askedWait(header http.Header) (time.Duration, bool) {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	after := header.Get("Retry-After")
	if wait, ok := parseWait(after, time.Second); ok {
		return wait, true
	}
	date, err := time.Parse(time.RFC1123, after)
	if err != nil {
		return 0, false
	}
	return max(time.Until(date), 0), true
}

func parseWait(text string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(count) {
		return 0, false
	}
	const year = 365 * 24 * time.Hour // keeps a huge number from overflowing
	return time.Duration(min(max(count*float64(unit), 0), float64(year))), true
}
