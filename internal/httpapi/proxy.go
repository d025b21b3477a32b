package httpapi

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

// An upstream is the API as one set of credentials reaches it.
type upstream struct {
	credentials claude.Credentials
	api         *claude.Client
	proxy       *httputil.ReverseProxy
}

type upstreamKey struct{}

// upstreamOf returns what a request that is bound for the API has been given.
func upstreamOf(r *http.Request) *upstream { return r.Context().Value(upstreamKey{}).(*upstream) }

func (e *Endpoint) upstream() (*upstream, error) {
	credentials, err := e.Credentials()
	if err != nil {
		return nil, err
	}
	if latest := e.latest.Load(); latest != nil && latest.credentials == credentials {
		return latest, nil
	}
	u := &upstream{credentials: credentials}
	if u.api, err = claude.New(credentials); err != nil {
		return nil, err
	}
	target, err := credentials.URL()
	if err != nil {
		return nil, err
	}
	u.proxy = e.newProxy(u, target)
	e.latest.Store(u)
	return u, nil
}

// newProxy passes requests on as they are, with the daemon's credentials for the caller's token.
func (e *Endpoint) newProxy(u *upstream, target *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: u.api,
		ErrorLog:  log.New(e.Log, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Cookie")
			r.Out.Header.Del("Accept-Encoding") // the transport then decodes, so an error's body can be read
			r.Out.Header.Add("Via", e.via)
			u.api.Authorize(r.Out.Header)
			if password, given := target.User.Password(); given && r.Out.Header.Get("Authorization") == "" {
				r.Out.SetBasicAuth(target.User.Username(), password) // as an http.Client does for a run
			}
		},
		ModifyResponse: u.hideCredentials,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, refused := errors.AsType[*claude.Error](err); !refused {
				err = refuse(http.StatusBadGateway, "cannot reach the API: %s", u.credentials.Hide(err.Error()))
			}
			writeError(w, err)
		},
	}
}

// hideCredentials keeps the daemon's secrets from a caller when a gateway quotes them in an error.
func (u *upstream) hideCredentials(response *http.Response) error {
	mediaType := strings.ToLower(response.Header.Get("Content-Type"))
	if response.StatusCode < http.StatusBadRequest && strings.HasPrefix(mediaType, "text/event-stream") {
		response.Body = &maskedStream{Closer: response.Body, lines: bufio.NewReader(response.Body), hide: u.credentials.Hide}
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
	hidden := u.credentials.Hide(string(body))
	response.Body = io.NopCloser(strings.NewReader(hidden))
	response.ContentLength = int64(len(hidden))
	response.Header.Set("Content-Length", strconv.Itoa(len(hidden)))
	return nil
}

func (e *Endpoint) pass(w http.ResponseWriter, r *http.Request, body []byte) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	upstreamOf(r).proxy.ServeHTTP(w, r)
}
