package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func listen(t *testing.T) net.Listener {
	listener := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// openTunnel starts a proxy that allows address, and asks it for a tunnel there.
func openTunnel(t *testing.T, address string, via *url.URL) net.Conn {
	p := &proxy{
		filter:   testkit.Must(newFilter(Network{AllowedDomains: []string{address}})),
		upstream: func(*http.Request) (*url.URL, error) { return via, nil },
		life:     t.Context(),
	}
	listener := listen(t)
	go p.serveHTTP(listener)
	conn := testkit.Must(new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()))
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	return conn
}

func closeWrite(conn net.Conn) { _ = conn.(*net.TCPConn).CloseWrite() }

func rest(from io.Reader) string { return string(testkit.Must(io.ReadAll(from))) }

func TestATunnelGoesOnAfterTheFarSideHasFinished(t *testing.T) {
	far := listen(t)
	inside := openTunnel(t, far.Addr().String(), nil)
	outside := testkit.Must(far.Accept())
	defer outside.Close()
	fmt.Fprint(outside, "all that I have")
	closeWrite(outside)
	testkit.Contains(t, rest(inside), "200", "all that I have")
	fmt.Fprint(inside, "more")
	closeWrite(inside)
	testkit.Equal(t, rest(outside), "more")
}

func TestATunnelGoesThroughTheUsersProxy(t *testing.T) {
	theirs, address := listen(t), listen(t).Addr().String()
	via := &url.URL{Scheme: "http", Host: theirs.Addr().String(), User: url.UserPassword("a", "b")}
	inside := openTunnel(t, address, via)
	outside := testkit.Must(theirs.Accept())
	defer outside.Close()
	request := testkit.Must(http.ReadRequest(bufio.NewReader(outside)))
	testkit.Equal(t, request.Method+" "+request.Host, "CONNECT "+address)
	testkit.Equal(t, request.Header.Get("Proxy-Authorization"), "Basic YTpi")
	fmt.Fprint(outside, "HTTP/1.1 200 OK\r\n\r\ngreeting")
	closeWrite(outside)
	testkit.Contains(t, rest(inside), "\r\n\r\ngreeting")
}
