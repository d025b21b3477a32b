//go:build !linux

package httpapi

import (
	"context"
	"net"
)

// emptyBacklog needs Linux's socket filters. Elsewhere, a connection that is
// made in the instant before the listener closes is reset.
func emptyBacklog(context.Context, *net.TCPListener) {}
