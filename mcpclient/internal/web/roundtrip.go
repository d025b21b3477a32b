package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// A roundTripper adds a server's credentials to each request, and turns the
// statuses that mcp-go would misread, or whose words it would drop, into errors.
type roundTripper struct {
	cfg    Config
	auth   *oauth.Client
	helper *headersHelper
	base   *Transport
}

func (t *roundTripper) checkRedirect(next *http.Request, via []*http.Request) error {
	const mostRedirects = 5
	const remedy = "put the final URL in the config"
	switch to := mask.Origin(next.URL.String()); {
	case to != mask.Origin(t.cfg.URL):
		return fmt.Errorf("it redirects to %s, where its credentials may not go; %s", to, remedy)
	case next.Method != via[0].Method:
		return fmt.Errorf("it redirects to %s with HTTP %s, which drops the request; %s",
			next.URL.Path, next.Response.Status, remedy)
	case len(via) > mostRedirects:
		return fmt.Errorf("it redirects more than %d times; %s", mostRedirects, remedy)
	}
	return nil
}

func (t *roundTripper) CloseIdleConnections() { t.base.CloseIdleConnections() }

func (t *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	d := deliveryOf(request.Context())
	resuming := d != nil && request.Method == http.MethodGet
	own := resuming || d != nil && d.reached() != stageAccepted // and not a reply to the server's question
	send := t.send
	if resuming {
		send = t.resume
	}
	response, err := send(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode < http.StatusMultipleChoices && own:
		d.keepTail(response)
	case response.StatusCode >= http.StatusBadRequest && (resuming || request.Method == http.MethodPost):
		return nil, readRefusal(response)
	}
	return response, nil
}

// resume asks for the rest of a call's stream. Unlike the call, that can safely be done again.
func (t *roundTripper) resume(request *http.Request) (*http.Response, error) {
	const firstPause, lastPause = 250 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause *= 2 {
		response, err := t.send(request)
		refused := failure.NeedsLogin(err) || StatusOf(err) != 0
		answered := err == nil && !httpstatus.Temporary(response.StatusCode)
		if refused || answered || pause > lastPause {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-time.After(pause):
		case <-request.Context().Done():
			return nil, context.Cause(request.Context())
		}
	}
}

// send runs the helper again if its headers are refused, as they may have expired.
func (t *roundTripper) send(request *http.Request) (*http.Response, error) {
	helped, err := t.helper.headers(request.Context(), nil)
	if err != nil {
		return nil, err
	}
	response, err := t.sendWith(request, helped)
	if helped == nil || !unauthorized(response, err) {
		return response, err
	}
	if err == nil {
		_ = response.Body.Close()
	}
	helped, err = t.helper.headers(request.Context(), helped)
	if err != nil {
		return nil, err
	}
	return t.sendWith(request, helped)
}

func unauthorized(response *http.Response, err error) bool {
	if err != nil {
		return failure.NeedsLogin(err) || HasStatus(err, http.StatusUnauthorized)
	}
	return response.StatusCode == http.StatusUnauthorized
}

func (t *roundTripper) sendWith(request *http.Request, helped *helpedHeaders) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		var err error
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	for name, value := range t.cfg.Headers {
		request.Header.Set(name, value)
	}
	helped.addTo(request.Header)
	server := tracker{base: t.base, mask: t.cfg.Mask}
	if t.auth == nil || request.Header.Get("Authorization") != "" {
		return server.RoundTrip(request)
	}
	return t.auth.Send(server, request)
}
