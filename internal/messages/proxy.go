package messages

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
)

// newProxy passes requests on as they are, with the daemon's credentials for the caller's token.
func (h *Handler) newProxy(target *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: h.api,
		ErrorLog:  log.New(h.service.opts.Log, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Cookie")
			r.Out.Header.Del("Accept-Encoding") // the transport then decodes, so an error's body can be read
			r.Out.Header.Add("Via", h.service.via)
			h.api.Authorize(r.Out.Header)
			if password, given := target.User.Password(); given && r.Out.Header.Get("Authorization") == "" {
				r.Out.SetBasicAuth(target.User.Username(), password) // as an http.Client does for a run
			}
		},
		ModifyResponse: h.hideCredentials,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, refused := errors.AsType[*claude.Error](err); !refused {
				err = Refuse(http.StatusBadGateway, "cannot reach the API: %s", h.credentials.Hide(err.Error()))
			}
			WriteError(w, err)
		},
	}
}

// hideCredentials keeps the daemon's secrets from a caller when a gateway quotes them in an error.
func (h *Handler) hideCredentials(response *http.Response) error {
	mediaType := strings.ToLower(response.Header.Get("Content-Type"))
	if response.StatusCode < http.StatusBadRequest && strings.HasPrefix(mediaType, "text/event-stream") {
		response.Body = &maskedStream{Closer: response.Body, lines: bufio.NewReader(response.Body), hide: h.credentials.Hide}
		response.ContentLength = -1
		response.Header.Del("Content-Length")
	}
	if response.StatusCode < http.StatusBadRequest || response.Request.Method == http.MethodHead {
		return nil
	}
	const largestError = 1 << 20
	// If the body is cut short, the status still says what failed.
	body, _ := io.ReadAll(io.LimitReader(response.Body, largestError))
	_ = response.Body.Close()
	hidden := h.credentials.Hide(string(body))
	response.Body = io.NopCloser(strings.NewReader(hidden))
	response.ContentLength = int64(len(hidden))
	response.Header.Set("Content-Length", strconv.Itoa(len(hidden)))
	return nil
}

func (h *Handler) pass(w http.ResponseWriter, r *http.Request, body []byte) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	h.proxy.ServeHTTP(w, r)
}
