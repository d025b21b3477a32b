package httpapi

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
)

// newProxy passes requests on as they are, with the daemon's key for the caller's token.
func (e *Endpoint) newProxy(upstream *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: claude.Transport, ErrorLog: log.New(e.Log, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Cookie")
			r.Out.Header.Set("X-Api-Key", strings.TrimSpace(e.Credentials.Key))
			r.Out.Header.Add("Via", e.via)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, refuse(http.StatusBadGateway, "cannot reach the API: %v", err))
		},
	}
}

func (e *Endpoint) pass(w http.ResponseWriter, r *http.Request, body []byte) {
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	e.proxy.ServeHTTP(w, r)
}
