package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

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

// connectVia tunnels through the user's proxy.
// Where names are known only to that, it also decides what they may reach.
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
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: t.String()},
		Host:   t.String(),
		Header: make(http.Header),
	}
	if via.User != nil {
		password, _ := via.User.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	_ = request.Write(conn) // the read fails too
	//nolint:bodyclose // it is the tunnel
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request)
	if err != nil || response.StatusCode != http.StatusOK {
		_ = conn.Close()
		return nil, errors.New("the bridge's own proxy did not make the connection")
	}
	return conn, nil
}

// byteByByte keeps a buffer from taking what follows a header.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(data []byte) (int, error) { return r.Reader.Read(data[:1]) }
