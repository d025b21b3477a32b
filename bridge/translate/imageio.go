package translate

import (
	"bytes"
	"context"
	"errors"
)

// The image packages take no context, but they give up when a read or a write fails.

var errOverLimit = errors.New("the image takes too many bytes")

// An imageReader fails once its context has ended.
type imageReader struct {
	ctx  context.Context
	data *bytes.Reader
}

func (r *imageReader) Read(into []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.data.Read(into)
}

// An imageWriter fails once its context has ended, or the image is too large to send.
type imageWriter struct {
	ctx  context.Context
	data bytes.Buffer
}

func (w *imageWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if w.data.Len()+len(data) > largestImage {
		return 0, errOverLimit
	}
	return w.data.Write(data)
}
