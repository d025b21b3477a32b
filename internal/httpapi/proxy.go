package httpapi

import (
	"bytes"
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
func (e *Endpoint) newProxy(upstream *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: claude.Transport,
		ErrorLog:  log.New(e.Log, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Del("Cookie")
			r.Out.Header.Del("Accept-Encoding") // the transport then decodes, so an error's body can be read
			r.Out.Header.Add("Via", e.via)
			e.api.Authorize(r.Out.Header)
		},
		ModifyResponse: e.hideCredentials,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, refuse(http.StatusBadGateway, "cannot reach the API: %s", e.Credentials.Hide(err.Error())))
		},
	}
}

// hideCredentials keeps the daemon's secrets from a caller when a gateway quotes them in an error.
func (e *Endpoint) hideCredentials(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest || response.Request.Method == http.MethodHead {
		return nil
	}
	const largestError = 1 << 20
	// If the body is cut short, the status still says what failed.
	body, _ := io.ReadAll(io.LimitReader(response.Body, largestError))
	_ = response.Body.Close()
	hidden := e.Credentials.Hide(string(body))
	response.Body = io.NopCloser(strings.NewReader(hidden))
	response.ContentLength = int64(len(hidden))
	response.Header.Set("Content-Length", strconv.Itoa(len(hidden)))
	return nil
}

func (e *Endpoint) pass(w http.ResponseWriter, r *http.Request, body []byte) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	e.proxy.ServeHTTP(w, r)
}
