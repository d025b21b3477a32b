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
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// Options say how a Client reaches the API. The zero value goes straight to it.
type Options struct {
	HTTPClient *http.Client
	// SDK are options of the Anthropic SDK, which come after those for the credentials and
	// the HTTP client. They may bring credentials of their own, as for Bedrock or Vertex.
	SDK []option.RequestOption
}

// A Client talks to one API with one set of credentials.
type Client struct {
	// The SDK's whole client would link every service, and add a third to the binary.
	sdk         anthropic.MessageService
	credentials Credentials
	custom      http.Header
	sdkHeader   func() http.Header
	options     []option.RequestOption // the caller's
}

var ownWebClient = &http.Client{
	Transport:     &webproxy.Transport{Base: Transport},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// New returns a Client. By itself it reads no credentials from the environment, and follows no redirect.
func New(credentials Credentials) (*Client, error) { return Options{}.New(credentials) }

// New is the package's [New] with these options.
func (opts Options) New(credentials Credentials) (*Client, error) {
	if !credentials.HasKey() && len(opts.SDK) == 0 && credentials.sameURL(Credentials{}) { // another server may want none
		return nil, fmt.Errorf("%w: %s%s", ErrNoKey, howToSetKey(), advice.Pick(". Commands other than ask and chat work without one", ""))
	}
	if err := credentials.check(); err != nil {
		return nil, err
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
	for name, values := range base.Query() { // the SDK takes none from a base URL
		ours = append(ours, option.WithQuery(name, values[0]))
	}
	if credentials.Provider != nil {
		opts.SDK = append(slices.Clone(opts.SDK), option.WithMiddleware(credentials.send))
	}
	client := &Client{
		sdk:         anthropic.NewMessageService(append(ours, credentials.keyOptions()...)...),
		credentials: credentials,
		custom:      credentials.customHeader(),
		options:     opts.SDK,
	}
	client.sdkHeader = sync.OnceValue(client.readSDKHeader)
	return client, nil
}

// A Request is one streamed call of the Messages API.
type Request struct {
	// Body is sent piece after piece, so that a long history is never copied.
	Body   [][]byte
	Header http.Header
	// Stall is how long the API may send no byte at all. Zero is no limit.
	Stall time.Duration
}

// Stream sends request once and shows each event to observe, whose error ends
// the stream. A failure of the API or of the connection is an [*Error].
//
// If the answer had begun, an error comes with a Response that has no content,
// only the usage so far: those tokens are billed.
func (c *Client) Stream(ctx context.Context, request Request, observe func(Event) error) (*Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The SDK watches the body for silence, but not the wait for the headers.
	headers := time.AfterFunc(cmp.Or(request.Stall, math.MaxInt64), func() {
		cancel(&Error{Message: silentFor(request.Stall)})
	})
	response, err := c.post(ctx, request)
	headers.Stop()
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()

	message := assembler{header: response.Header, observe: observe, hide: c.credentials.Hide}
	events := ssestream.NewDecoder(response)
	for !message.done && events.Next() {
		if err := message.add(bytes.TrimSpace(events.Event().Data)); err != nil {
			return message.unfinished(), err
		}
	}
	switch {
	case message.done:
	case ctx.Err() != nil:
		return message.unfinished(), context.Cause(ctx)
	case errors.Is(events.Err(), context.DeadlineExceeded):
		return message.unfinished(), message.failure(silentFor(request.Stall))
	default:
		return message.unfinished(), message.failure("the API's stream ended before the answer did")
	}

	// Reading to the end lets the connection be used again.
	drain := time.AfterFunc(50*time.Millisecond, func() { cancel(nil) })
	defer drain.Stop()
	_, _ = io.Copy(io.Discard, response.Body)
	return message.response(), nil
}

func silentFor(stall time.Duration) string {
	return fmt.Sprintf("the API sent nothing for %v (limits.stall)", stall)
}

func (c *Client) post(ctx context.Context, request Request) (*http.Response, error) {
	var response *http.Response
	options := append(c.requestOptions(request), option.WithResponseBodyInto(&response))
	// The typed params would lose unknown fields and digits, so they stay empty and the raw body takes their place.
	err := c.sdk.NewStreaming(ctx, anthropic.MessageNewParams{}, options...).Err()
	if response != nil && response.StatusCode >= http.StatusBadRequest {
		return nil, c.refusal(response)
	}
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok && refusal.Response != nil {
		return nil, c.refusal(refusal.Response)
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return nil, refusal
	}
	err = safetext.WithoutURL(err)
	if response != nil && (err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")) {
		_ = response.Body.Close()
		return nil, &Error{
			Status:    response.StatusCode,
			Header:    response.Header,
			RequestID: requestID(response.Header),
			Message:   "the answer is not the Messages API's; check " + c.credentials.urlName(),
		}
	}
	if err != nil {
		return nil, &Error{Message: "cannot reach the API: " + c.credentials.Hide(err.Error())}
	}
	return response, nil
}

// refusal reads an answer with an error status, whose body the SDK has put in memory.
func (c *Client) refusal(response *http.Response) *Error {
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	failure := newError(response.StatusCode, response.Header, string(body), c.credentials.Hide)
	failure.credential = c.credentials.Source()
	failure.keyless = !c.credentials.HasKey() && len(c.options) == 0
	return failure
}

// requestOptions put the request's body and headers in place.
func (c *Client) requestOptions(request Request) []option.RequestOption {
	options := append(c.headerOptions(request.Header), option.WithStreamIdleTimeout(request.Stall))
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
