//go:build !linux

package httpapi

import (
	"context"
	"net"
)

// stopListening leaves it to Close, which resets a connection that was made in the instant before.
func stopListening(context.Context, *net.TCPListener) {}
