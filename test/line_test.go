package test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A line is a raw client of the socket.
type line struct {
	*net.UnixConn
	t  *testing.T
	in *bufio.Reader
}

func dial(t *testing.T, path string) *line {
	conn := testkit.Must(net.DialUnix("unix", nil, &net.UnixAddr{Name: path}))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	return &line{conn, t, bufio.NewReader(conn)}
}

func (u *user) dial() *line { return dial(u.t, u.status().Socket) }

func (l *line) send(id any, method, params string) {
	_, _ = fmt.Fprintf(l, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`+"\n", encode(id), method, params)
}

// next returns the next message that is not an event.
func (l *line) next() string {
	for {
		text, err := l.in.ReadString('\n')
		if err != nil {
			return text + err.Error()
		} else if !strings.Contains(text, `"method":"run/event"`) {
			return text
		}
	}
}

func (l *line) call(method, params string) string {
	l.send(1, method, params)
	return l.next()
}

func (l *line) write(text string) { _, _ = io.WriteString(l, text) }
