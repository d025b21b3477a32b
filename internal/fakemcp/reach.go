package fakemcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// reach does one thing that a sandbox may forbid. what is a path, an address, a pid or a shell command.
func reach(ctx context.Context, how, what string) (string, error) {
	what = os.ExpandEnv(what)
	switch how {
	case "read":
		data, err := os.ReadFile(what)
		return string(data), err
	case "write":
		return "", os.WriteFile(what, []byte("written"), 0o600)
	case "list":
		entries, err := os.ReadDir(what)
		return fmt.Sprint(entries), err
	case "tcp", "udp", "unix":
		conn, err := new(net.Dialer).DialContext(ctx, how, what)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		return exchange(conn, conn)
	case "tunnel":
		return tunnel(ctx, what)
	case "get":
		return get(ctx, what)
	case "signal":
		pid, _ := strconv.Atoi(what)
		return "", syscall.Kill(pid, 0)
	case "sh":
		out, err := exec.CommandContext(ctx, "/bin/sh", "-c", what).CombinedOutput()
		return string(out), err
	case "detach":
		child := exec.CommandContext(context.WithoutCancel(ctx), "sleep", "120")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			return "", err
		}
		return strconv.Itoa(child.Process.Pid), nil
	}
	return "", fmt.Errorf("there is no way called %q", how)
}

// exchange says ping, closes its side, and returns the answer.
func exchange(conn net.Conn, from io.Reader) (string, error) {
	_, err := io.WriteString(conn, "ping")
	stream, ok := conn.(interface{ CloseWrite() error })
	if err != nil || !ok {
		return "", err
	}
	_ = stream.CloseWrite() // the read fails too
	answer, err := io.ReadAll(from)
	return string(answer), err
}

func tunnel(ctx context.Context, address string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(os.Getenv("HTTPS_PROXY"), "http://"))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	from := bufio.NewReader(conn)
	response, err := http.ReadResponse(from, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // the tunnel
	if err != nil {
		return "", err
	}
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	return exchange(conn, from)
}

// get returns a page whatever its status, by the proxy even if it is on loopback.
func get(ctx context.Context, page string) (string, error) {
	proxy := func(*http.Request) (*url.URL, error) { return url.Parse(os.Getenv("HTTP_PROXY")) }
	transport := &http.Transport{Proxy: proxy}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return "", err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
