package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"
)

// mostConnections bounds those of one listener, so that a server cannot use up the daemon's descriptors.
const mostConnections = 256

// A proxy is a confined server's only way out. It runs outside the namespace, on listeners that were made inside.
type proxy struct {
	filter  filter
	refused func(Refusal)
	// upstream chooses the user's own proxy, if there is one.
	upstream func(*http.Request) (*url.URL, error)
	life     context.Context
}

// dial connects to a host if its name and the address that is really dialled are both allowed.
func (p *proxy) dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	conn, err := p.connect(ctx, hostPort)
	if refusal, ok := errors.AsType[Refusal](err); ok {
		p.refused(refusal)
	}
	return conn, err
}

func (p *proxy) connect(ctx context.Context, hostPort string) (net.Conn, error) {
	t, err := parseTarget(hostPort)
	if err != nil || t.port == 0 || strings.HasPrefix(t.host, "*") {
		return nil, errors.New("that is not a host and a port")
	}
	if err := p.filter.checkName(t); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	via, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: t.String()}})
	if err != nil {
		return nil, errors.New("the proxy settings of the bridge cannot be used")
	}
	if via != nil {
		return p.connectVia(ctx, via, t)
	}
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		place, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return p.filter.checkAddress(t, place.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", t.String())
}

// connectVia tunnels through the user's proxy. Where names are known only to that, it also decides what they may reach.
func (p *proxy) connectVia(ctx context.Context, via *url.URL, t target) (net.Conn, error) {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", t.host)
	for _, address := range addresses {
		if err := p.filter.checkAddress(t, address); err != nil {
			return nil, err
		}
	}
	if via.Scheme != "http" {
		return nil, fmt.Errorf("a sandbox can go through an http proxy, and the bridge's is %s", via.Scheme)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: make(http.Header)}
	if via.User != nil {
		password, _ := via.User.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	_ = request.Write(conn)                                                        // the read fails too
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // it is the tunnel
	if err != nil || response.StatusCode != http.StatusOK {
		_ = conn.Close()
		return nil, errors.New("the bridge's own proxy did not make the connection")
	}
	return conn, nil
}

// byteByByte keeps a buffer from taking what follows a header.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(data []byte) (int, error) { return r.Reader.Read(data[:1]) }

// serveHTTP answers requests to a proxy on listener, until life ends.
func (p *proxy) serveHTTP(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	transport := &http.Transport{DialContext: p.dial, DisableCompression: true, IdleConnTimeout: time.Minute}
	defer transport.CloseIdleConnections()
	plain := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
		BaseContext:       func(net.Listener) context.Context { return p.life },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				p.tunnel(w, r)
			} else {
				plain.ServeHTTP(w, r)
			}
		}),
	}
	defer context.AfterFunc(p.life, func() { _ = server.Close() })()
	_ = server.Serve(netutil.LimitListener(listener, mostConnections))
}

func refuse(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		http.Error(w, "mcpbridge: "+refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "mcpbridge: "+err.Error(), http.StatusBadGateway)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		refuse(w, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	_, _ = io.WriteString(inside, "HTTP/1.1 200 Connection established\r\n\r\n")
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = outside.Write(early) // the copying sees a failure of either
	p.join(inside, outside)
}

// forward passes each connection on listener to the same address outside, until life ends.
func (p *proxy) forward(listener net.Listener) {
	defer context.AfterFunc(p.life, func() { _ = listener.Close() })()
	var connections errgroup.Group
	connections.SetLimit(mostConnections)
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		connections.Go(func() error {
			defer inside.Close()
			outside, err := new(net.Dialer).DialContext(p.life, "tcp", listener.Addr().String())
			if err == nil {
				defer outside.Close()
				p.join(inside, outside)
			}
			return nil
		})
	}
}

// join copies both ways, until both have ended or life does.
func (p *proxy) join(inside, outside net.Conn) {
	defer context.AfterFunc(p.life, func() {
		_ = inside.Close()
		_ = outside.Close()
	})()
	var copying sync.WaitGroup
	copying.Go(func() { pass(outside, inside) })
	pass(inside, outside)
	copying.Wait()
}

func pass(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite()
		return
	}
	_ = to.Close()
}
