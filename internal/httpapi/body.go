package httpapi

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/messages"
)

func readBody(w *response, r *http.Request) ([]byte, error) {
	tooLarge := func() error {
		return messages.Refuse(http.StatusRequestEntityTooLarge, "the request is over the API's limit of 32 MB; send less history")
	}
	if r.ContentLength > messages.LargestBody {
		return nil, tooLarge()
	}
	source, err := decoded(r, http.MaxBytesReader(w.ResponseWriter, r.Body, messages.LargestBody))
	if err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err = body.ReadFrom(http.MaxBytesReader(w.ResponseWriter, source, messages.LargestBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, messages.Refuse(http.StatusBadRequest, "the request's body could not be read: %v", err)
	}
	return body.Bytes(), http.NewResponseController(w).SetReadDeadline(time.Time{})
}

// decoded undoes a request's compression. A body that the bridge cannot read would get past its toolsets and limits.
func decoded(r *http.Request, body io.ReadCloser) (io.ReadCloser, error) {
	encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ","))
	r.Header.Del("Content-Encoding")
	switch encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		plain, err := gzip.NewReader(body)
		if err != nil {
			return nil, messages.Refuse(http.StatusBadRequest, "the body is not gzip, as its Content-Encoding says: %v", err)
		}
		return plain, nil
	}
	return nil, messages.Refuse(http.StatusUnsupportedMediaType, "cannot read the encoding %q; use gzip, or none", encoding)
}

// A response remembers its status, and does not wait for ever on a caller that has stopped reading.
type response struct {
	http.ResponseWriter
	status int
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(time.Minute))
	return w.ResponseWriter.Write(data)
}
