package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"
)

// A protocol is a contender's request, around an id and the arguments.
type protocol string

const (
	oursLine     protocol = `{"jsonrpc":"2.0","id":"%d","method":"tools/call","params":{"name":"s__echo","arguments":%s}}`
	directLine   protocol = `{"jsonrpc":"2.0","id":"%d","method":"tools/call","params":{"name":"echo","arguments":%s}}`
	mcpcLine     protocol = `{"type":"request","id":"%d","method":"callTool","params":{"name":"echo","arguments":%s}}`
	mcporterLine protocol = `{"id":"%d","method":"callTool","params":{"server":"s","tool":"echo","args":%s}}`
)

// A load is so many calls, with so many in flight, for results of a size.
type load struct{ calls, callers, bytes int }

func (l load) request(p protocol, id int) []byte {
	return fmt.Appendf(nil, string(p)+"\n", id, `{"bytes":`+strconv.Itoa(l.bytes)+"}")
}

func (l load) verify(answer []byte) {
	if len(answer) < l.bytes || !bytes.Contains(answer[max(0, len(answer)-200):], []byte(`pong"`)) {
		panic(fmt.Sprintf("wrong answer: %.300s", answer))
	}
}

func dial(path string) net.Conn { return must(net.DialUnix("unix", nil, &net.UnixAddr{Name: path})) }

// A link is one connection, with room for the largest answer.
type link struct {
	io.Writer
	*bufio.Reader
}

func newLink(w io.Writer, r io.Reader, l load) link {
	return link{w, bufio.NewReaderSize(r, 2*l.bytes+1<<16)}
}

// pipelined keeps the callers' requests in flight on one link, and returns the time for a call.
func (l load) pipelined(p protocol, to link) timing {
	return func() time.Duration {
		began := time.Now()
		for sent, answered := 0, 0; answered < l.calls; answered++ {
			for ; sent < min(l.calls, answered+l.callers); sent++ {
				must(to.Write(l.request(p, sent)))
			}
			l.verify(must(to.ReadSlice('\n')))
		}
		return time.Since(began) / time.Duration(l.calls)
	}
}

// together runs the callers at once, and returns the time for a call.
func (l load) together(caller func(index, calls int)) timing {
	return func() time.Duration {
		began := time.Now()
		var callers sync.WaitGroup
		failures := make([]any, l.callers)
		for i := range l.callers {
			callers.Go(func() {
				defer func() { failures[i] = recover() }() // a panic here would skip the lab's clean-up
				caller(i, l.calls/l.callers)
			})
		}
		callers.Wait()
		if failure := cmp.Or(failures...); failure != nil {
			panic(failure)
		}
		return time.Since(began) / time.Duration(l.calls/l.callers*l.callers)
	}
}

// connected gives each caller a connection of its own.
func (l load) connected(lab *lab, p protocol, socket string) timing {
	links := make([]link, l.callers)
	for i := range links {
		conn := dial(socket)
		lab.later(func() { _ = conn.Close() })
		links[i] = newLink(conn, conn, l)
	}
	return l.together(func(i, calls int) { load{calls, 1, l.bytes}.pipelined(p, links[i])() })
}

// redialled is mcporter's way: one request a connection.
func (l load) redialled(socket string) timing {
	return l.together(func(_, calls int) {
		var answer bytes.Buffer
		for id := range calls {
			conn := dial(socket)
			must(conn.Write(l.request(mcporterLine, id)))
			answer.Reset()
			must(answer.ReadFrom(conn))
			l.verify(answer.Bytes())
			_ = conn.Close()
		}
	})
}

// floorSocket starts the trivial server with a socket: its own (-listen), or one
// in a process that only copies bytes to it (-relay).
func (l *lab) floorSocket(mode string) string {
	l.configs++
	path := fmt.Sprintf("%s/floor%d", l.dir, l.configs)
	l.start(l.command(nil, "server", mode, path))
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		time.Sleep(20 * time.Millisecond)
	}
	return path
}

// shared puts all the callers on one connection.
func (l load) shared(lab *lab, p protocol, socket string) timing {
	conn := dial(socket)
	lab.later(func() { _ = conn.Close() })
	return l.pipelined(p, newLink(conn, conn, l))
}
