package sandbox

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// A proxy is a confined server's only way out. It runs outside the namespace, on listeners that were made inside.
type proxy struct {
	filter  filter
	refused func(Refusal)
	// upstream chooses the user's own proxy, if there is one.
	upstream func(*http.Request) (*url.URL, error)
	life     context.Context
}

// serveHTTP answers requests to a proxy on listener, until life ends.
func (p *proxy) serveHTTP(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	transport := &http.Transport{
		DialContext:        p.dial,
		DisableCompression: true,
		MaxIdleConns:       32,
		IdleConnTimeout:    time.Minute,
	}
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
	_ = server.Serve(p.limit(listener))
}

func refuse(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		http.Error(w, "mcpbridge: "+refusal.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, "mcpbridge: "+err.Error(), http.StatusBadGateway)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := p.dial(p.life, "tcp", r.Host) // the request's context ends when the client has no more to send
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

// forward passes each connection on listener to the same address outside, until it is closed.
func (p *proxy) forward(listener net.Listener) {
	listener = p.limit(listener)
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			outside, err := new(net.Dialer).DialContext(p.life, "tcp", listener.Addr().String())
			if err == nil {
				defer outside.Close()
				p.join(inside, outside)
			}
		}()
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
