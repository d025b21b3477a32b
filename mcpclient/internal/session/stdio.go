package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// stdio is an mcp-go transport. Unlike the stock one it bounds a line, never
// blocks on a server that stopped reading, sees a crash at once, and leaves
// results undecoded.
type stdio struct {
	conn *Conn
	proc *process
	out  *wire.Writer

	mu      sync.Mutex
	pending map[int64]chan wire.Message // closed when the server dies; an answer that was dropped has only an ID
	// Until a request with a higher id than this is answered, an error may be for a line that was no request.
	unclearUpTo int64
}

func newStdio(c *Conn, p *process) *stdio {
	t := &stdio{conn: c, proc: p, out: wire.NewWriter(p.stdin), pending: make(map[int64]chan wire.Message)}
	go t.read()
	go func() {
		<-p.exited
		_ = p.stdout.SetReadDeadline(time.Now().Add(lastWords))
	}()
	return t
}

func (t *stdio) read() {
	lines := wire.NewSkimmer(t.proc.stdout, readLimit(t.conn.owner))
	var err error
	for err == nil {
		var line wire.Line
		line, err = lines.Next()
		if text := bytes.TrimSpace(line.Text); len(text) > 0 {
			t.receive(text)
		} else if line.Dropped != nil {
			t.dropped(*line.Dropped)
		}
	}
	if tooLong(err) {
		err = t.tooLong()
	} else {
		err = errors.New("it closed its output")
		if bounded.Wait(t.proc.exited, 2*lastWords) {
			err = t.proc.reason
		}
	}
	t.conn.fail(err)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, answer := range t.pending {
		close(answer)
	}
	t.pending = nil
}

func (t *stdio) tooLong() error { return &wire.TooLongError{Limit: t.conn.owner.Limits().MaxMessage} }

// dropped fails the one request, ours or the server's, whose message was too long to keep.
func (t *stdio) dropped(m wire.Message) {
	t.conn.output.add("stdout", []byte("(dropped: "+t.tooLong().Error()+")"))
	switch {
	case rawjson.Absent(m.ID):
	case m.Method == "":
		t.answer(wire.Message{ID: m.ID})
	default:
		refusal := rawjson.Marshal(failure.RPCError{Code: mcp.INVALID_REQUEST, Message: t.tooLong().Error()})
		t.conn.AnswerLater(func() { t.reply(wire.Message{ID: m.ID, Error: refusal}) })
	}
}

func (t *stdio) receive(line []byte) {
	if !utf8.Valid(line) { // a client's decoder would give up on the whole connection
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	err := rawjson.Check(line)
	if err == nil && line[0] == '[' { // a batch, which 2025-03-26 allowed
		for message := range rawjson.Items(line) {
			t.dispatch(message)
		}
		return
	}
	if err == nil {
		t.dispatch(line)
		return
	}
	// A server that printed without a newline has its message after the noise.
	for _, opening := range []string{`{"jsonrpc"`, `{"id"`, `{"result"`, `{"error"`, `{"method"`} {
		at := bytes.Index(line, []byte(opening))
		if at > 0 && rawjson.Check(line[at:]) == nil && rawjson.Get(line[at:], "jsonrpc") != nil {
			t.conn.output.add("stdout", line[:at])
			t.dispatch(line[at:])
			return
		}
	}
	// A broken answer fails its call now instead of at the timeout.
	if m := wire.Split(line); m.ID != nil && m.Result != nil {
		unreadable := failure.RPCError{
			Code:    mcp.PARSE_ERROR,
			Message: "its answer is unreadable, though it may have done the work: " + err.Error(),
		}
		t.answer(wire.Message{ID: m.ID, Error: rawjson.Marshal(unreadable)})
		return
	}
	t.conn.output.add("stdout", line)
}

func (t *stdio) dispatch(data []byte) {
	switch m := wire.Split(data); {
	case m.Method != "" && rawjson.Absent(m.ID):
		t.conn.Notified(t.conn.life, m.Method, m.Params)
	case m.Method != "":
		t.conn.AnswerLater(func() { t.reply(web.Reply(t.conn.life, t.conn, m)) })
	case m.Error != nil || m.ID != nil && m.Result != nil:
		t.answer(m)
	default:
		t.conn.output.add("stdout", data)
	}
}

// reply leaves it to the reader to report a dead server.
func (t *stdio) reply(answer wire.Message) {
	const mostUnread = 1 << 20
	_ = t.out.Wait(mostUnread)
	t.noteOtherLine()
	_ = t.out.SendMessage(answer)
}

func (t *stdio) answer(m wire.Message) {
	if answer := t.claim(m.ID); answer != nil {
		answer <- m
	} else if m.Error != nil && rawjson.Absent(m.ID) { // and not a second or a very late answer
		t.conn.NoteStray(m.Error)
	}
}

// claim returns where an answer goes, or nil. One without an id goes to the only line that it can be for.
func (t *stdio) claim(rawID json.RawMessage) chan wire.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := parseID(rawID)
	if rawjson.Absent(rawID) && len(t.pending) == 1 && t.unclearUpTo == 0 {
		for only := range t.pending {
			id = only
		}
	}
	answer := t.pending[id]
	delete(t.pending, id)
	if id > t.unclearUpTo {
		t.unclearUpTo = 0
	}
	return answer
}

func (t *stdio) noteOtherLine() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unclearUpTo = t.conn.ids.Add(1)
}

func (t *stdio) forget(id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pending, id)
	t.unclearUpTo = t.conn.ids.Add(1) // its answer may still come
}

// An abandonedError is a request whose caller left before the server answered.
type abandonedError struct {
	error
	// answer gets the late answer, and is closed if the server ends first.
	answer <-chan wire.Message
	forget func()
}

func (e abandonedError) Unwrap() error { return e.error }

// forgetAbandoned is for a request whose late answer is of no use.
func forgetAbandoned(err error) {
	if abandoned, ok := errors.AsType[abandonedError](err); ok {
		abandoned.forget()
	}
}

// exchange sends one request and waits for its answer.
func (t *stdio) exchange(
	ctx context.Context, id int64, method string, params json.RawMessage,
) (json.RawMessage, error) {
	answer := make(chan wire.Message, 1)
	t.mu.Lock()
	if t.pending == nil {
		t.mu.Unlock()
		return nil, failure.Unsent(t.conn.Err())
	}
	t.pending[id] = answer
	send := t.out.SendMessage
	if len(t.pending) == 1 {
		send = t.out.SendAlone
	}
	t.mu.Unlock()
	if err := send(wire.Message{ID: rawjson.Number(int(id)), Method: method, Params: params}); err != nil {
		t.forget(id)
		t.conn.fail(errors.New("it closed its input"))
		return nil, failure.Unsent(t.conn.Err())
	}
	select {
	case m, ok := <-answer:
		if !ok {
			return nil, t.conn.Err()
		}
		if m.Error != nil {
			return nil, failure.ReadError(m.Error)
		}
		if m.Result == nil {
			return nil, t.tooLong()
		}
		return m.Result, nil
	case <-ctx.Done():
		return nil, t.abandon(context.Cause(ctx), id, answer)
	}
}

func (t *stdio) abandon(cause error, id int64, answer chan wire.Message) error {
	alone := t.conn.InFlight() <= 1 && !t.conn.Awaited(time.Now())
	if errors.Is(cause, ErrTimeout) && alone && t.out.Backlog() > 0 {
		t.conn.fail(errors.New("it stopped reading its input"))
	}
	return abandonedError{error: cause, answer: answer, forget: func() { t.forget(id) }}
}

// SendRequest is not used, as requests go through exchange.
func (*stdio) SendRequest(context.Context, transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return nil, errors.ErrUnsupported
}

func (t *stdio) SendNotification(_ context.Context, notification mcp.JSONRPCNotification) error {
	line, err := json.Marshal(notification)
	if err != nil {
		return err
	}
	t.noteOtherLine()
	return t.out.Send(append(line, '\n'))
}

func (t *stdio) Close() error {
	t.proc.stop()
	return nil
}

func (*stdio) Start(context.Context) error                          { return nil }
func (*stdio) GetSessionId() string                                 { return "" } //nolint:revive // mcp-go's name
func (*stdio) SetNotificationHandler(func(mcp.JSONRPCNotification)) {}
