package mcplink

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A connection is one to the daemon.
type connection struct {
	conn       *control.WatchedConn
	lines      *wire.Reader
	maxMessage int
	gone       chan struct{} // closed when its open requests have been dealt with

	sending sync.Mutex
	lost    bool
}

// write reports whether any of the message may have left. The caller holds sending.
func (c *connection) write(m wire.Message) bool {
	n, err := c.conn.Write(m.Bytes())
	if err != nil {
		_ = c.conn.Close()
	}
	return n > 0
}

// send is for a message that means nothing to a later daemon.
func (c *connection) send(m wire.Message) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.write(m)
}

// pingID is one that no client's request can have.
const pingID = "null"

func (c *connection) ping() {
	c.send(wire.Message{ID: []byte(pingID), Method: control.PingMethod, Params: []byte(control.PingParams)})
}

// waitsOn reports whether an answer is due on c, as it is all the time while that is being opened.
func (l *link) waitsOn(c *connection) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.connection != c || len(l.state.open) > 0
}

// connection returns the one that there is, or makes one. Unless start is set, it may be nil.
func (l *link) connection(ctx context.Context, start bool) (*connection, error) {
	l.connecting.Lock()
	defer l.connecting.Unlock()
	l.mu.Lock()
	c := l.state.connection
	l.mu.Unlock()
	if c != nil {
		return c, nil
	}
	const tries = 3 // a daemon that is ending may still take a connection
	for try := 1; ; try++ {
		c, err := l.connect(ctx, start)
		if !errors.Is(err, rpc.ErrClosed) || try == tries {
			return c, err
		}
	}
}

var errMoving = errors.New("this project's config has changed, and is taken up when the calls under way have ended; " +
	"make the call again then")

// leaveIfMoved ends a connection to what is no longer the client's scope. It fails if that would cut off a call.
func (l *link) leaveIfMoved() (left bool, err error) {
	l.mu.Lock()
	c := l.state.connection
	l.mu.Unlock()
	if c == nil || l.Moved == nil || !l.Moved() {
		return false, nil
	}
	c.sending.Lock()
	l.mu.Lock()
	busy := l.state.hasCalls()
	l.mu.Unlock()
	c.lost = c.lost || !busy
	c.sending.Unlock()
	if busy {
		return false, errMoving
	}
	_ = c.conn.Close()
	<-c.gone
	return true, nil
}

func (l *link) connect(ctx context.Context, start bool) (*connection, error) {
	conn, params, err := l.Dial(ctx, start)
	if conn == nil {
		return nil, err
	}
	c := &connection{gone: make(chan struct{})}
	c.conn = control.Watch(conn, func() bool { return l.waitsOn(c) }, c.ping)
	c.lines = wire.NewReader(c.conn, math.MaxInt)
	if err := l.open(c, params); err != nil {
		_ = conn.Close()
		return nil, err
	}
	l.mu.Lock()
	l.state.connection = c
	l.mu.Unlock()
	go l.readDaemon(ctx, c)
	return c, nil
}

// open brings the daemon up to where the client is.
func (l *link) open(c *connection, params *control.MCPParams) error {
	l.mu.Lock()
	params.Called = slices.Sorted(maps.Keys(l.state.called))
	standing := l.state.standingRequests()
	l.mu.Unlock()
	for _, m := range standing {
		params.Resumed = append(params.Resumed, string(m.ID))
	}

	opening := wire.Message{ID: rawjson.Number(0), Method: "mcp/open", Params: rawjson.Marshal(params)}
	answer, err := l.exchange(c, opening)
	if err != nil {
		return err
	}
	if answer.Error != nil {
		return rpc.DecodeError(answer.Error)
	}
	var opened control.Opened
	if err := rawjson.Unmarshal(answer.Result, &opened); err != nil {
		return err
	}
	c.maxMessage = opened.MaxMessage
	for _, m := range standing {
		if _, err := l.exchange(c, m); err != nil {
			return err
		}
	}
	return nil
}

// exchange makes a request of which the client must see nothing, before any other is under way.
func (l *link) exchange(c *connection, request wire.Message) (wire.Message, error) {
	c.send(request)
	for {
		line, err := c.lines.Next()
		if c.conn.Silent() {
			return wire.Message{}, control.ErrSilent
		}
		if err != nil {
			return wire.Message{}, rpc.ErrClosed
		}
		switch m := wire.Split(line); m.Method {
		case "":
			if string(m.ID) != pingID || m.Error != nil {
				return m, nil
			}
		case "run/event":
			l.Notice(rawjson.Text(m.Params, "text"))
		case mcp.MethodNotificationSubscriptionsAcknowledged: // the client has had it
		default:
			l.print(m)
		}
	}
}

func (l *link) readDaemon(ctx context.Context, c *connection) {
	for {
		line, err := c.lines.Next()
		// Only the last line can be a part of one, and the daemon has checked what is whole.
		if err != nil || c.lines.Ended() && rawjson.CheckSyntax(line) != nil {
			break
		}
		l.fromDaemon(wire.Split(line))
	}
	l.lose(ctx, c)
}

func (l *link) fromDaemon(m wire.Message) {
	l.printing.Lock() // first, so that the link does not end between an answer's arrival and its printing
	defer l.printing.Unlock()
	l.mu.Lock()
	forClient := true
	switch {
	case m.Method == "":
		q := l.state.open[string(m.ID)]
		delete(l.state.open, string(m.ID))
		forClient = q != nil && l.state.answered(q, m)
	case m.ID != nil:
		params := rawjson.Parse(m.Params)
		id := params.Take(mcpserver.QuestionKey)
		l.state.questions[string(id)] = m.ID
		m.ID = id
		m.Params = params.JSON()
	case m.Method == string(mcp.MethodNotificationCancelled):
		delete(l.state.questions, string(rawjson.Get(m.Params, "requestId")))
	}
	l.mu.Unlock()
	if forClient {
		l.write(m)
	}
}

const outcomeUnknown = "the daemon went away before it answered, so the outcome of this call is unknown; " +
	"check before repeating it"

// lose deals with what was open on a connection that has ended.
func (l *link) lose(ctx context.Context, c *connection) {
	_ = c.conn.Close()
	c.sending.Lock()
	c.lost = true
	c.sending.Unlock()

	l.printing.Lock()
	l.mu.Lock()
	open, questions := l.state.open, l.state.questions
	l.state.open = make(map[string]*request)
	l.state.questions = make(map[string]json.RawMessage)
	l.state.connection = nil
	var again []*request
	for id, q := range open {
		if q.repeatable() {
			q.repeated = true
			again = append(again, q)
			l.state.open[id] = q
			delete(open, id)
		}
	}
	l.mu.Unlock()
	for id := range questions {
		params := rawjson.With(nil, "requestId", []byte(id))
		l.write(wire.Message{Method: string(mcp.MethodNotificationCancelled), Params: params})
	}
	why := outcomeUnknown
	if c.conn.Silent() {
		why = control.ErrSilent.Error()
	}
	for _, q := range open {
		l.write(failure(q.ID, rpc.CodeInternalError, why))
	}
	l.printing.Unlock()

	close(c.gone)
	for _, q := range again {
		l.send(ctx, q)
	}
}
