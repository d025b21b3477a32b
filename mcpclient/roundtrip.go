package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// A roundTripper adds a server's credentials to each request, and turns the
// statuses that mcp-go misreads into errors that say whether the request ran.
type roundTripper struct {
	cfg  Config
	auth *oauth.Client
	base *http.Transport
}

func newWebClient(cfg Config, signIns oauth.Store) *http.Client {
	t := &roundTripper{cfg: cfg, auth: oauthClient(cfg, signIns), base: &http.Transport{
		Proxy: webproxy.For(cfg.Inherited), ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64,
		// Below the 5 s of Node and uvicorn, lest a call be sent on a connection that is closing.
		IdleConnTimeout: 4 * time.Second,
	}}
	return &http.Client{Transport: t, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if to := origin(next.URL.String()); to != origin(cfg.URL) || len(via) > 5 {
			return unsentError{fmt.Errorf("it redirects to %s, where its credentials may not go; put the final URL in the config", to)}
		}
		return nil
	}}
}

func (t *roundTripper) CloseIdleConnections() { t.base.CloseIdleConnections() }

func (t *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && isReply(request) {
		// mcp-go gives a person 30 s to answer a question. A slower answer still counts.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
	}
	request = request.Clone(ctx)
	for name, value := range t.cfg.Headers {
		request.Header.Set(name, value)
	}
	var response *http.Response
	var err error
	if t.auth != nil {
		response, err = t.auth.Send(t.base, request)
	} else {
		response, err = t.base.RoundTrip(request)
	}
	if err != nil {
		if needsLogin(err) || unreachable(err) {
			err = unsentError{err}
		}
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	return t.judge(request, response)
}

var errLimited = errors.New("it is limiting requests")

func (t *roundTripper) judge(request *http.Request, response *http.Response) (*http.Response, error) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, unsentError{fmt.Errorf("it refused the credentials (HTTP %s); check the entry's headers", response.Status)}
	case http.StatusTooManyRequests:
		return nil, unsentError{fmt.Errorf("%w (HTTP %s, Retry-After %q); try again later", errLimited, response.Status, response.Header.Get("Retry-After"))}
	case http.StatusBadRequest:
		// The specification wants a 404 for a forgotten session, but SDK examples send this.
		if request.Header.Get(mcp.HeaderSessionID) != "" && bytes.Contains(bytes.ToLower(body), []byte("session")) {
			return nil, errSessionExpired
		}
	case http.StatusNotFound:
		// Without sessions, a 404 is how 2026-07-28 refuses a method.
		if mcp.IsModernProtocol(request.Header.Get(mcp.HeaderProtocolVersion)) && rawjson.Int(body, "error", "code") == mcp.METHOD_NOT_FOUND {
			response.StatusCode = http.StatusBadRequest
		}
	}
	return response, nil
}

func isReply(request *http.Request) bool {
	if request.GetBody == nil {
		return false
	}
	body, err := request.GetBody()
	if err != nil {
		return false
	}
	message, err := io.ReadAll(body)
	return err == nil && rawjson.Get(message, "method") == nil
}
