package mcpclient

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
	conn *conn
	sse  *transport.SSE
}

func (c *conn) useSSE() (err error) {
	const never = 1000 * time.Hour // our own limits apply
	e := &sseRequests{conn: c}
	e.sse, err = transport.NewSSE(c.cfg.URL,
		transport.WithHTTPClient(&http.Client{Transport: e, CheckRedirect: c.web.CheckRedirect}),
		transport.WithSSELogger(quiet),
		transport.WithMaxMessageBytes(int64(c.cfg.MaxMessage)),
		transport.WithResponseTimeout(never))
	if err != nil {
		return err
	}
	e.sse.SetConnectionLostHandler(func(err error) { c.fail(fmt.Errorf("its event stream ended: %w", err)) })
	c.transport = e.sse
	return nil
}

func (e *sseRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.conn.web.Transport.RoundTrip(request)
	switch {
	case err != nil || request.Method != http.MethodGet:
	case response.StatusCode >= http.StatusBadRequest:
		return nil, readRefusal(response)
	case response.StatusCode != http.StatusOK:
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"): // mcp-go would wait for its first event
		_ = response.Body.Close()
		return nil, errors.New("it answered with a web page")
	default:
		response.Body = &eventStream{ReadCloser: response.Body, ctx: request.Context(), handler: e}
	}
	return response, err
}

func (e *sseRequests) handleEvent(_ context.Context, m wire.Message) {
	switch {
	case m.Method != "" && rawjson.Absent(m.ID):
		e.conn.notified(nil, m.Method, m.Params)
	case m.Method != "":
		e.conn.answerLater(func() { e.answer(m) })
	case m.Error != nil && rawjson.Absent(m.ID):
		e.conn.noteStray(m.Error)
	}
}

func (e *sseRequests) answer(request wire.Message) {
	endpoint := e.sse.GetEndpoint()
	if endpoint == nil {
		return
	}
	reply := bytes.NewReader(e.conn.reply(request).Bytes())
	post, err := http.NewRequestWithContext(e.conn.life, http.MethodPost, endpoint.String(), reply)
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	if response, err := e.conn.web.Do(post); err == nil { // else the call that waits on it times out
		_ = response.Body.Close()
	}
}
