// Package mcplink carries an MCP client's stdio to the daemon, and outlives that daemon.
//
// Start with [Run]. When the connection is lost, the calls in flight fail, and
// none is sent again. A request that runs nothing, such as a list, is repeated
// once. The next message makes a new connection, on which the client's
// handshake, log level and subscriptions are put back first.
package mcplink

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// Options say where a link leads.
type Options struct {
	In  io.Reader
	Out *os.File
	// Dial connects to the scope, and returns the params of mcp/open. Unless start is
	// set it starts nothing, and the connection is nil if the scope is not open.
	Dial func(ctx context.Context, start bool) (net.Conn, *control.MCPParams, error)
	// Moved reports whether Dial would now lead to another config than it last did. It may be nil.
	Moved func() bool
	// Notice is given what the person should know.
	Notice func(text string)
}

type link struct {
	Options

	printing sync.Mutex

	connecting sync.Mutex

	mu    sync.Mutex
	state state
}

// Run serves the client until its input has ended and it has its answers, or ctx ends.
func Run(ctx context.Context, opts Options) error {
	l := &link{Options: opts, state: newState()}
	first, err := l.connection(ctx, true)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		l.readClient(ctx, wire.NewReader(opts.In, max(first.maxMessage, wire.MaxMessage)))
		l.awaitAnswers(ctx)
	}()
	l.watch(ctx)
	return nil
}

// watch connects again as soon as something else has opened the scope, so that news goes on.
// It starts no daemon, or `mcpbridge stop` would be undone at once.
func (l *link) watch(ctx context.Context) {
	tick := time.NewTicker(2 * time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			moved, _ := l.leaveIfMoved()
			_, _ = l.connection(ctx, moved) // the client's next request is told of a failure
		}
	}
}

func (l *link) readClient(ctx context.Context, lines *wire.Reader) {
	for {
		line, err := lines.Next()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			l.fail(nil, rpc.CodeInvalidRequest, err.Error())
			continue
		}
		if err != nil {
			return
		}
		l.fromClient(ctx, line)
	}
}

func (l *link) fromClient(ctx context.Context, line []byte) {
	if err := rawjson.CheckSyntax(line); err != nil {
		l.fail(nil, rpc.CodeParseError, err.Error())
		return
	}
	m := wire.Split(line)
	switch kind := rawjson.Kind(m.ID); {
	case rawjson.TooDeep(line):
		l.fail(m.ID, rpc.CodeInvalidRequest, rawjson.ErrTooDeep.Error())
	case m.Method == "" && (m.Result != nil || m.Error != nil):
		l.answerQuestion(m)
	case m.Method == string(mcp.MethodNotificationCancelled):
		l.cancel(m)
	case m.Method == mcp.MethodNotificationRootsListChanged:
		l.tell(m)
	case m.Method != "" && m.ID == nil:
		l.notify(ctx, m, len(line))
	case kind != '"' && kind != '0':
		l.fail(nil, rpc.CodeInvalidRequest,
			"send one JSON-RPC message on each line, with a string or a number as its id")
	case l.awaits(m.ID):
		l.fail(nil, rpc.CodeInvalidRequest, "not run: the id "+string(m.ID)+" is in use; give each request its own")
	case m.Method == "":
		l.fail(m.ID, rpc.CodeInvalidRequest, `a request needs a "method"`)
	case m.Method == "cancel": // the socket's own
		l.fail(m.ID, rpc.CodeMethodNotFound, "MCP has no such method; send notifications/cancelled")
	case m.Method == string(mcp.MethodPing) && !l.connected(): // or an idle client would undo `mcpbridge stop`
		l.print(wire.Message{ID: m.ID, Result: json.RawMessage("{}")})
	default:
		l.send(ctx, &request{Message: m, size: len(line)})
	}
}

// notify passes on an extension's notification. MCP's own mean nothing to the bridge, and "cancel" is the socket's.
func (l *link) notify(ctx context.Context, m wire.Message, size int) {
	if !wire.IsExtension(m.Method) || m.Method == "cancel" {
		return
	}
	c, err := l.connection(ctx, true)
	if err == nil && size > c.maxMessage {
		err = &wire.TooLongError{Limit: c.maxMessage}
	}
	if err != nil {
		l.Notice("a notification was not passed on: " + err.Error())
		return
	}
	c.send(m)
}

func (l *link) awaits(id json.RawMessage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.open[string(id)] != nil
}

func (l *link) connected() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.connection != nil
}

// send passes a request on. It tries again only while no byte of it has left.
func (l *link) send(ctx context.Context, q *request) {
	if _, err := l.leaveIfMoved(); err != nil && !q.repeatable() {
		l.fail(q.ID, rpc.CodeInternalError, "not run: "+err.Error())
		return
	}
	const tries = 3
	err := rpc.ErrClosed
	for range tries {
		var c *connection
		c, err = l.connection(ctx, true)
		if err != nil {
			break
		}
		if q.size > c.maxMessage {
			err = &wire.TooLongError{Limit: c.maxMessage}
			break
		}
		err = l.sendOn(c, q)
		if err == nil {
			return
		}
		<-c.gone
	}
	l.fail(q.ID, rpc.CodeInternalError, "not run: "+err.Error())
}

// sendOn fails if the request is known not to have been sent.
func (l *link) sendOn(c *connection, q *request) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.lost {
		return rpc.ErrClosed
	}
	l.mu.Lock()
	l.state.open[string(q.ID)] = q
	l.mu.Unlock()
	if c.write(q.Message) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.state.open, string(q.ID))
	return rpc.ErrClosed
}

func (l *link) cancel(notification wire.Message) {
	id := rawjson.Get(notification.Params, "requestId")
	l.mu.Lock()
	known := l.state.cancel(id)
	c := l.state.connection
	l.mu.Unlock()
	if known && c != nil {
		c.send(wire.Message{Method: "cancel", Params: rawjson.With(nil, "id", id)})
		c.send(notification)
	}
}

// tell passes a notification on, if there is a daemon to hear it.
func (l *link) tell(notification wire.Message) {
	l.mu.Lock()
	c := l.state.connection
	l.mu.Unlock()
	if c != nil {
		c.send(notification)
	}
}

// answerQuestion drops the answer to a daemon that is gone, whose ids the next one uses again.
func (l *link) answerQuestion(answer wire.Message) {
	l.mu.Lock()
	own := l.state.questions[string(answer.ID)]
	delete(l.state.questions, string(answer.ID))
	c := l.state.connection
	l.mu.Unlock()
	if own != nil && c != nil {
		answer.ID = own
		c.send(answer)
	}
}

// awaitAnswers is for a client that has closed its input. It may still read, as a script's pipe does.
func (l *link) awaitAnswers(ctx context.Context) {
	const pauseMillis = 10
	for ctx.Err() == nil {
		l.mu.Lock()
		waiting := len(l.state.open)
		questions := slices.Collect(maps.Keys(l.state.questions))
		l.mu.Unlock()
		for _, id := range questions {
			l.answerQuestion(wire.Message{ID: json.RawMessage(id), Result: json.RawMessage(`{"action":"cancel"}`)})
		}
		if waiting == 0 {
			break
		}
		output := []unix.PollFd{{Fd: int32(l.Out.Fd())}}
		if gone, _ := unix.Poll(output, pauseMillis); gone > 0 {
			return
		}
	}
	l.printing.Lock() // the last answer is on its way out
	defer l.printing.Unlock()
}

// print sends the client a message.
func (l *link) print(m wire.Message) {
	l.printing.Lock()
	defer l.printing.Unlock()
	l.write(m)
}

// write is print for one who holds printing.
func (l *link) write(m wire.Message) {
	_, _ = l.Out.Write(m.Bytes()) // a client that has gone closes its input too
}

// fail answers a request with an error. The id is nil if it could not be read.
func (l *link) fail(id json.RawMessage, code int64, message string) {
	l.printing.Lock()
	defer l.printing.Unlock()
	l.mu.Lock()
	delete(l.state.open, string(id))
	l.mu.Unlock()
	l.write(failure(id, code, message))
}

func failure(id json.RawMessage, code int64, message string) wire.Message {
	if id == nil {
		id = json.RawMessage("null")
	}
	return wire.Message{ID: id, Error: rawjson.Marshal(rpc.Error{Code: code, Message: "mcpbridge: " + message})}
}
