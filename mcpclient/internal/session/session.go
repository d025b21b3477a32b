// Package session is one connection to an MCP server, and the calls on it.
//
// A [Dialer] finds the server's transport and protocol version, and returns a [Conn]. [Conn.List] and [Conn.Items]
// fetch its lists, and [Conn.Begin] starts the [Flight] of a call. A Conn that has ended stays so: starting anew,
// sharing and queueing are the business of its [Owner].
package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// Config says how to reach one server. Set one of Web, Serve and Command.
type Config struct {
	Web *web.Config
	// SSE has the legacy transport tried first.
	SSE bool
	// NeedsSession has the handshake used even if the server speaks a later version.
	NeedsSession bool
	Offer        Offer

	Serve func(ctx context.Context, in io.Reader, out io.Writer) error

	Command proc.Spec
	// Start starts the command's process, and may call fail to end it. release is for when it has gone.
	Start func(child *proc.Child, fail func(error)) (release func(), err error)
}

// An Owner is told what a server says outside of any call. No method may block.
type Owner interface {
	// Limits returns the largest of all who share the connection. They may change at any time.
	Limits() Limits
	// ListChanged is given the method of MCP's notification.
	ListChanged(method string)
	// ResourceUpdated is for the subscribers of each URI that the update concerns.
	ResourceUpdated(params json.RawMessage, concerns func(uri string) bool)
	// Announced is given a log message, or an extension's notification, that came while no call was in flight.
	Announced(method string, params json.RawMessage)
	// Progressed is told that some call has made progress.
	Progressed()
}

// ErrStopped ends a connection that its owner has no more use for.
var ErrStopped = errors.New("it was stopped")
