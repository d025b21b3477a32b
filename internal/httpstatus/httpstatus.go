// Package httpstatus says what an HTTP status means for the next try.
package httpstatus

import "net/http"

// Temporary reports whether the same request may well succeed in a moment.
func Temporary(status int) bool {
	if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return true
	}
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}
