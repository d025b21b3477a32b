package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var megabyte = rawjson.String(strings.Repeat("x", 1<<20))

// A pair is a Conn under test, and a peer that writes and reads its lines by hand.
type pair struct {
	t    *testing.T
	conn *Conn
	peer net.Conn
	in   *bufio.Reader

	started atomic.Int64
	release chan struct{} // ends the "wait" requests
	stop    context.CancelCauseFunc
	served  chan struct{}
}

func socketPair() (ours, theirs net.Conn) {
	fds := testkit.Must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	open := func(fd int) net.Conn {
		file := os.NewFile(uintptr(fd), "socket")
		defer file.Close()
		return testkit.Must(net.FileConn(file))
	}
	return open(fds[0]), open(fds[1])
}

// newPair is on a unix socket.
func newPair(t *testing.T, opts Options) *pair {
	ours, theirs := socketPair()
	_ = theirs.SetDeadline(time.Now().Add(2 * time.Minute))
	return openPair(t, ours, theirs, opts)
}

// newPipePair is for synctest, whose clock only moves when nothing else can.
func newPipePair(t *testing.T) *pair {
	t.Cleanup(func() { time.Sleep(time.Second) }) // the clock stops with the test, and pace may be asleep
	ours, theirs := net.Pipe()
	return openPair(t, ours, theirs, Options{})
}

func openPair(t *testing.T, ours, theirs net.Conn, opts Options) *pair {
	ctx, stop := context.WithCancelCause(context.Background())
	p := &pair{
		t:       t,
		peer:    theirs,
		in:      bufio.NewReader(theirs),
		release: make(chan struct{}),
		stop:    stop,
		served:  make(chan struct{}),
	}
	opts.Handle = p.handle
	p.conn = Open(ctx, ours, opts)
	go func() {
		p.conn.Serve(ctx)
		close(p.served)
	}()
	t.Cleanup(func() {
		_ = theirs.Close()
		<-p.served
	})
	return p
}

func (p *pair) handle(ctx context.Context, request *Request) (json.RawMessage, error) {
	p.started.Add(1)
	switch request.Method {
	case "echo":
		return request.Params, nil
	case "large":
		time.Sleep(time.Millisecond)
		return megabyte, nil
	case "ask":
		return request.Conn.Call(ctx, "question", nil)
	case "panic":
		panic("a bug")
	case "wait":
		select {
		case <-p.release:
			return rawjson.String("released"), nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, errors.New("it failed")
}

func (p *pair) write(line string) {
	_, _ = fmt.Fprintln(p.peer, line)
}

// request sends count requests, with ids from first on.
func (p *pair) request(method string, first, count int) {
	for id := first; id < first+count; id++ {
		p.write(fmt.Sprintf(`{"id":%d,"method":%q}`, id, method))
	}
}

func (p *pair) next() string {
	p.t.Helper()
	line, err := p.in.ReadString('\n')
	if err != nil {
		p.t.Fatalf("after %d bytes of a line: %v", len(line), err)
	}
	return strings.TrimSpace(line)
}

func (p *pair) awaitStarted(count int64) {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprint(count, " requests to start"), func() bool { return p.started.Load() == count })
}
