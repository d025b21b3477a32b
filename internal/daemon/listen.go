package daemon

import (
	"net"

	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// acceptAll hands each connection to serve, until the listener is closed.
func acceptAll(listener *socket.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		serve(conn)
	}
}

// relisten makes a socket again that was deleted, as a cleaner of temporary files does.
func relisten(old *socket.Listener, path string) (*socket.Listener, error) {
	old.Close()
	old.Unlock()
	return socket.Listen(path)
}
