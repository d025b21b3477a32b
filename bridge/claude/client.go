// Package claude sends raw requests to the Messages API and assembles the
// streamed answers, with the official SDK as its transport.
//
// Make a [Client] with [New] and call [Client.Stream]. Content blocks come out
// as raw JSON that can go back to the API as it is.
package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

// DefaultURL is Anthropic's API.
const DefaultURL = "https://api.anthropic.com"

// Credentials are a key and the only URL that it may be sent to.
type Credentials struct {
	Key     string `json:"key,omitzero"`
	BaseURL string `json:"baseUrl,omitzero"`
}

// URL returns the base URL, or the default.
func (c Credentials) URL() (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(c.BaseURL), DefaultURL), "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("ANTHROPIC_BASE_URL is not an http or https URL; correct it, or unset it to use " + DefaultURL)
	}
	return u, nil
}

// ErrNoKey reports credentials without a key.
var ErrNoKey = errors.New("no API key: set ANTHROPIC_API_KEY. The tools, search, call and exec commands work without one")

// A Client talks to one API with one key.
type Client struct {
	// The SDK's whole client would link every service, and add a third to the binary.
	sdk anthropic.MessageService
	key string
}

// New returns a Client. It reads nothing from the environment and follows no redirect.
func New(credentials Credentials) (*Client, error) {
	key := strings.TrimSpace(credentials.Key)
	if key == "" {
		return nil, ErrNoKey
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("ANTHROPIC_API_KEY holds a space or a special character; copy the key again")
	}
	base, err := credentials.URL()
	if err != nil {
		return nil, err
	}
	web := &http.Client{Transport: Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Client{key: key, sdk: anthropic.NewMessageService(option.WithBaseURL(base.String()),
		option.WithAPIKey(key), option.WithHTTPClient(web), option.WithMaxRetries(0))}, nil
}

// A Request is one streamed call of the Messages API.
type Request struct {
	// Body is sent piece after piece, so that a long history is never copied.
	Body   [][]byte
	Header http.Header
	// Stall is how long the API may be silent.
	Stall time.Duration
}

// Stream sends request once and shows each event to observe, whose error ends
// the stream. A failure of the API or of the connection is an [*Error].
func (c *Client) Stream(ctx context.Context, request Request, observe func(Event) error) (*Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(request.Stall, func() {
		cancel(&Error{Message: fmt.Sprintf("the API sent nothing for %v (limits.stall)", request.Stall)})
	})
	defer stall.Stop()
	response, err := c.post(ctx, request)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	var message assembler
	events := ssestream.NewDecoder(response)
	for !message.done && events.Next() {
		event, err := message.add(bytes.TrimSpace(events.Event().Data))
		if event.Header = response.Header; err == nil && event.Type != "" {
			stall.Stop() // a slow reader is not the API's silence
			err = observe(event)
		}
		if err != nil {
			return nil, err
		}
		stall.Reset(request.Stall)
	}
	if !message.done {
		return nil, cmp.Or[error](context.Cause(ctx), &Error{Message: "the API's stream ended before the answer did"})
	}
	// Reading to the end lets the connection be used again.
	stall.Reset(50 * time.Millisecond)
	_, _ = io.Copy(io.Discard, response.Body)
	return message.response(), nil
}

func (c *Client) post(ctx context.Context, request Request) (*http.Response, error) {
	var size int64
	for _, piece := range request.Body {
		size += int64(len(piece))
	}
	var response *http.Response
	// The typed params would lose unknown fields and digits, so they stay empty and the raw body takes their place.
	err := c.sdk.NewStreaming(ctx, anthropic.MessageNewParams{}, option.WithResponseBodyInto(&response),
		option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			maps.Copy(r.Header, request.Header)
			r.GetBody = func() (io.ReadCloser, error) { return &body{slices.Clone(request.Body)}, nil }
			r.Body, _ = r.GetBody()
			r.ContentLength = size
			return next(r)
		})).Err()
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		return nil, newError(refusal.StatusCode, refusal.Response.Header, strings.ReplaceAll(refusal.RawJSON(), c.key, "[hidden]"))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // the URL may hold a credential
	}
	if response != nil && (err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")) {
		_ = response.Body.Close()
		return nil, &Error{Status: response.StatusCode, Header: response.Header, Message: "the answer is not the Messages API's; check ANTHROPIC_BASE_URL"}
	}
	if err != nil {
		return nil, &Error{Message: "cannot reach the API: " + err.Error()}
	}
	return response, nil
}
