package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/messages"
)

// health answers ok only if a request sent here now could be served.
func (e *Endpoint) health(w http.ResponseWriter) error {
	if e.draining.Load() {
		return messages.Refuse(http.StatusServiceUnavailable, "this replica is shutting down; use another")
	}
	if _, err := e.api.Handler(); err != nil { // its text is not for a caller who has no token
		return messages.Refuse(http.StatusServiceUnavailable,
			"the daemon has no usable credentials for the API; run `mcpbridge secret set ANTHROPIC_API_KEY`, "+
				"or start it again with that variable or its provider's")
	}
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

func (e *Endpoint) countConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		e.connections.Add(1)
	}
	if state == http.StateClosed || state == http.StateHijacked {
		e.connections.Add(-1)
	}
}

// Shutdown refuses new connections and serves those that were made, until ctx
// ends. It then cancels the requests that are left.
//
// [http.Server.Shutdown] would drop a request that it has not read yet. A proxy
// cannot tell such a request from one that ran, so it could not send it elsewhere.
func (e *Endpoint) Shutdown(ctx context.Context) {
	e.draining.Store(true)
	if e.MCP != nil {
		e.MCP.EndStreams()
	}
	stopListening(ctx, e.listener)
	_ = e.listener.Close()
	e.accepting.Wait()
	for e.connections.Load() > 0 && ctx.Err() == nil {
		e.server.SetKeepAlivesEnabled(false) // each call closes the connections that are idle by then
		time.Sleep(5 * time.Millisecond)
	}
	_ = e.server.Close()
	e.handlers.Wait()
}
