package sandbox

import (
	"net"
	"sync"
)

// mostConnections bounds those of one listener, so that a server cannot use up the daemon's descriptors.
const mostConnections = 256

// A limitedListener is like netutil's, but its connections can still be closed in one direction.
type limitedListener struct {
	net.Listener
	places chan struct{}
	ended  <-chan struct{}
}

func (p *proxy) limit(listener net.Listener) net.Listener {
	return limitedListener{Listener: listener, places: make(chan struct{}, mostConnections), ended: p.life.Done()}
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.ended:
		return nil, net.ErrClosed
	}
	leave := sync.OnceFunc(func() { <-l.places })
	conn, err := l.Listener.Accept()
	if err != nil {
		leave()
		return nil, err
	}
	return &limitedConn{TCPConn: conn.(*net.TCPConn), leave: leave}, nil
}

type limitedConn struct {
	*net.TCPConn
	leave func()
}

func (c *limitedConn) Close() error {
	defer c.leave()
	return c.TCPConn.Close()
}
