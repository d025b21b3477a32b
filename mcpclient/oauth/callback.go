package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A callback is where the browser brings the authorization server's answer.
type callback struct {
	uri       string
	listeners []net.Listener
}

func listen(ctx context.Context, settings Settings) (*callback, error) {
	c := &callback{uri: settings.RedirectURI}
	hosts := []string{"127.0.0.1"}
	port := strconv.Itoa(settings.CallbackPort)
	if c.uri != "" {
		var err error
		hosts, port, err = redirectTarget(c.uri)
		if err != nil {
			return nil, err
		}
	}
	if err := c.open(ctx, hosts, port); err != nil {
		c.close()
		return nil, fmt.Errorf("listen for the sign-in redirect: %w; free that port, or choose another", err)
	}
	if c.uri == "" {
		c.uri = "http://" + c.listeners[0].Addr().String() + "/callback"
	}
	return c, nil
}

// redirectTarget returns the addresses to which a browser may take uri.
func redirectTarget(uri string) (hosts []string, port string, err error) {
	parsed, err := url.Parse(uri)
	onLoopback := err == nil && parsed.Scheme == "http" && isLoopback(parsed.Hostname())
	if !onLoopback || parsed.Port() == "0" || parsed.Fragment != "" {
		return nil, "", fmt.Errorf("the redirectUri %q is no address that mcpbridge can listen on; "+
			"use http:// with localhost, 127.0.0.1 or [::1], as in http://localhost:8765/callback", uri)
	}
	port = cmp.Or(parsed.Port(), "80")
	if strings.EqualFold(parsed.Hostname(), "localhost") {
		return []string{"127.0.0.1", "::1"}, port, nil
	}
	return []string{parsed.Hostname()}, port, nil
}

// open passes over an address family that the machine lacks, but not one on
// which another program has the port, since that program could get the code.
func (c *callback) open(ctx context.Context, hosts []string, port string) error {
	var failure error
	for _, host := range hosts {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
		if errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		c.listeners = append(c.listeners, listener)
	}
	if len(c.listeners) == 0 {
		return failure
	}
	return nil
}

func (c *callback) close() {
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
}

// await calls visit, and returns the query of the redirect that has state.
func (c *callback) await(ctx context.Context, state string, visit func(), pasted <-chan string) (url.Values, error) {
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: receive(state, arrived)}
	for _, listener := range c.listeners {
		go func() { _ = server.Serve(listener) }()
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
	}()
	visit()
	select {
	case query := <-arrived:
		return query, nil
	case text := <-pasted:
		return parsePasted(text, state)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func receive(state string, arrived chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that mcpbridge is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "mcpbridge has the answer. You can close this tab.\n")
		select {
		case arrived <- r.URL.Query():
		default:
		}
	}
}

func parsePasted(text, state string) (url.Values, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Query().Get("state") != state {
		return nil, errors.New("that is not this sign-in's redirect; " +
			"log in again and paste the whole address that the browser ends on")
	}
	return address.Query(), nil
}
