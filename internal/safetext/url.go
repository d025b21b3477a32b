package safetext

import (
	"errors"
	"net/url"
)

// WithoutURL returns the cause of an HTTP client's error.
// The layers round that name the URL, which may hold a credential.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
