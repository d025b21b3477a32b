package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// An sseRequests reads a legacy SSE stream beside mcp-go's transport, which
// drops the server's own requests: pings, and questions for the user.
type sseRequests struct {
	conn *conn
	web  *http.Client
	sse  *transport.SSE
}

func (c *conn) useSSE(web *http.Client) (err error) {
	const never = 1000 * time.Hour // our own limits apply
	e := &sseRequests{conn: c, web: web}
	e.sse, err = transport.NewSSE(c.cfg.URL, transport.WithHTTPClient(&http.Client{Transport: e, CheckRedirect: web.CheckRedirect}),
		transport.WithSSELogger(quiet), transport.WithMaxMessageBytes(int64(c.cfg.MaxMessage)), transport.WithResponseTimeout(never))
	if err != nil {
		return err
	}
	e.sse.SetConnectionLostHandler(func(err error) { c.fail(fmt.Errorf("its event stream ended: %w", err)) })
	c.transport = e.sse
	return nil
}

func (e *sseRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.web.Transport.RoundTrip(request)
	if err == nil && request.Method == http.MethodGet && response.StatusCode == http.StatusOK {
		copied, copying := io.Pipe()
		context.AfterFunc(e.conn.life, func() { _ = copying.Close() })
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, copying), response.Body}
		go e.listen(copied)
	}
	return response, err
}

func (e *sseRequests) listen(stream *io.PipeReader) {
	lines := wire.NewReader(stream, e.conn.cfg.MaxMessage)
	line, err := lines.Next()
	for ; err == nil; line, err = lines.Next() {
		data, _ := bytes.CutPrefix(line, []byte("data:"))
		if m := wire.Split(data); m.Method != "" && !rawjson.Absent(m.ID) && rawjson.Check(data) == nil {
			e.conn.answerLater(func() { e.answer(m) })
		}
	}
	_ = stream.CloseWithError(err)
}

func (e *sseRequests) answer(request wire.Message) {
	endpoint := e.sse.GetEndpoint()
	if endpoint == nil {
		return
	}
	post, err := http.NewRequestWithContext(e.conn.life, http.MethodPost, endpoint.String(), bytes.NewReader(bytes.Join(e.conn.reply(request).Line(), nil)))
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	if response, err := e.web.Do(post); err == nil { // else the call that waits on it times out
		_ = response.Body.Close()
	}
}
