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
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/mcpbridge/mcpbridge/internal/advice"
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
		return nil, errors.New(baseURLName() + " is not an http or https URL; correct it, or unset it to use " + DefaultURL)
	}
	return u, nil
}

func keyName() string     { return advice.Pick("ANTHROPIC_API_KEY", "Credentials.Key") }
func baseURLName() string { return advice.Pick("ANTHROPIC_BASE_URL", "Credentials.BaseURL") }

// ErrNoKey is in the chain of the error for credentials without a key.
var ErrNoKey = errors.New("no API key")

// Options say how a Client reaches the API. The zero value goes straight to it.
type Options struct {
	HTTPClient *http.Client
	// SDK are options of the Anthropic SDK, which come after those for the credentials and
	// the HTTP client. They may bring credentials of their own, as for Bedrock or Vertex.
	SDK []option.RequestOption
}

// A Client talks to one API with one key.
type Client struct {
	// The SDK's whole client would link every service, and add a third to the binary.
	sdk     anthropic.MessageService
	key     string
	options []option.RequestOption // the caller's
}

var ownWebClient = &http.Client{
	Transport:     Transport,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// New returns a Client. By itself it reads no credentials from the environment, and follows no redirect.
func New(credentials Credentials) (*Client, error) { return Options{}.New(credentials) }

// New is the package's [New] with these options.
func (opts Options) New(credentials Credentials) (*Client, error) {
	key := strings.TrimSpace(credentials.Key)
	if key == "" && len(opts.SDK) == 0 {
		return nil, fmt.Errorf("%w: set %s%s", ErrNoKey, keyName(),
			advice.Pick(". The tools, search, call and exec commands work without one", ""))
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New(keyName() + " holds a space or a special character; copy the key again")
	}
	base, err := credentials.URL()
	if err != nil {
		return nil, err
	}
	ours := []option.RequestOption{
		option.WithBaseURL(base.String()),
		option.WithHTTPClient(cmp.Or(opts.HTTPClient, ownWebClient)),
		option.WithMaxRetries(0), // the loop knows which requests are safe to repeat
	}
	if key != "" {
		ours = append(ours, option.WithAPIKey(key))
	}
	return &Client{sdk: anthropic.NewMessageService(ours...), key: key, options: opts.SDK}, nil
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
		event.Header = response.Header
		if err == nil && event.Type != "" {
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
	var response *http.Response
	options := append(c.requestOptions(request), option.WithResponseBodyInto(&response))
	// The typed params would lose unknown fields and digits, so they stay empty and the raw body takes their place.
	err := c.sdk.NewStreaming(ctx, anthropic.MessageNewParams{}, options...).Err()
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		return nil, newError(refusal.StatusCode, refusal.Response.Header, c.withoutKey(refusal.RawJSON()))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // the URL may hold a credential
	}
	if response != nil && (err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")) {
		_ = response.Body.Close()
		return nil, &Error{
			Status:  response.StatusCode,
			Header:  response.Header,
			Message: "the answer is not the Messages API's; check " + baseURLName(),
		}
	}
	if err != nil {
		return nil, &Error{Message: "cannot reach the API: " + err.Error()}
	}
	return response, nil
}

// requestOptions put the request's body and headers in place.
func (c *Client) requestOptions(request Request) []option.RequestOption {
	var options []option.RequestOption
	for name, values := range request.Header {
		options = append(options, option.WithHeaderDel(name))
		for _, value := range values {
			options = append(options, option.WithHeaderAdd(name, value))
		}
	}
	if len(c.options) == 0 {
		return append(options, option.WithMiddleware(sendPieces(request.Body)))
	}
	// The caller's options may read or change the body, so the SDK has to have it whole.
	options = append(options, option.WithRequestBody("application/json", bytes.Join(request.Body, nil)))
	return append(options, c.options...)
}

func sendPieces(pieces [][]byte) option.Middleware {
	return func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		r.ContentLength = 0
		for _, piece := range pieces {
			r.ContentLength += int64(len(piece))
		}
		r.GetBody = func() (io.ReadCloser, error) { return &body{slices.Clone(pieces)}, nil }
		r.Body, _ = r.GetBody()
		return next(r)
	}
}

func (c *Client) withoutKey(text string) string {
	if c.key == "" {
		return text
	}
	return strings.ReplaceAll(text, c.key, "[hidden]")
}
