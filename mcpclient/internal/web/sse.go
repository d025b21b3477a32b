package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// An sseRequests reads a legacy SSE stream beside mcp-go's transport, which
// drops the server's own requests (pings, and questions for the user) and errors without an id.
type sseRequests struct {
	client *Client
	peer   Peer
	sse    *transport.SSE
}

// SSE returns a transport for legacy SSE.
func (c *Client) SSE(peer Peer) (transport.Interface, error) {
	const never = 1000 * time.Hour // our own limits apply
	e := &sseRequests{client: c, peer: peer}
	sse, err := transport.NewSSE(c.url,
		transport.WithHTTPClient(c.through(e)),
		transport.WithSSELogger(quiet),
		transport.WithMaxMessageBytes(0), // see boundedBody
		transport.WithResponseTimeout(never))
	if err != nil {
		return nil, err
	}
	e.sse = sse
	sse.SetConnectionLostHandler(func(err error) { peer.Fail(fmt.Errorf("its event stream ended: %w", err)) })
	return sse, nil
}

func (e *sseRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.client.http.Transport.RoundTrip(request)
	switch {
	case err != nil || request.Method != http.MethodGet:
	case response.StatusCode >= http.StatusBadRequest:
		return nil, readRefusal(response)
	case response.StatusCode != http.StatusOK:
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"): // mcp-go would wait for its first event
		_ = response.Body.Close()
		return nil, errors.New("it answered with a web page")
	default:
		bounded := &boundedBody{ReadCloser: skim(response.Body, e.client.limit), limit: e.client.limit, events: true}
		response.Body = &eventStream{ReadCloser: bounded, ctx: request.Context(), handler: e}
	}
	return response, err
}

func (e *sseRequests) handleEvent(ctx context.Context, m wire.Message) {
	switch {
	case m.Method != "" && rawjson.Absent(m.ID):
		e.peer.Notified(ctx, m.Method, m.Params)
	case m.Method != "":
		e.peer.AnswerLater(func() { e.answer(ctx, m) })
	case m.Error != nil && rawjson.Absent(m.ID):
		e.peer.NoteStray(m.Error)
	}
}

func (e *sseRequests) answer(ctx context.Context, request wire.Message) {
	endpoint := e.sse.GetEndpoint()
	if endpoint == nil {
		return
	}
	reply := bytes.NewReader(Reply(ctx, e.peer, request).Bytes())
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), reply)
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	if response, err := e.client.http.Do(post); err == nil { // else the call that waits on it times out
		_ = response.Body.Close()
	}
}
