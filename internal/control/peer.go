package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A peer is one end of a connection. Either end may send requests.
type peer struct {
	conn   *jsonrpc2.Conn
	stream *stream
	// silent ends, with the reason, when no answer can come any more.
	silent  context.Context
	silence context.CancelCauseFunc

	mu     sync.Mutex
	lastID uint64
	calls  map[uint64]*wire.Message // our open requests, which their answers overwrite
}

var errHungUp = errors.New("the connection was closed")

// A request's id is carried verbatim in ID.Str, as the library's own type has
// no room for negative, fractional or null ids.
type handler func(ctx context.Context, request *jsonrpc2.Request)

func (h handler) Handle(ctx context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) {
	h(ctx, request)
}

// start begins to read. handle runs on the reader, and atEOF when there is no more to read.
func (p *peer) start(ctx context.Context, conn net.Conn, limit int, handle handler, atEOF func()) {
	p.calls = make(map[uint64]*wire.Message)
	p.silent, p.silence = context.WithCancelCause(ctx)
	ready := make(chan struct{})
	defer close(ready)
	p.stream = &stream{conn: conn, in: wire.NewReader(conn, limit), out: wire.NewWriter(conn)}
	p.stream.refused = func(refusal json.RawMessage) { p.silence(decodeError(refusal)) }
	p.stream.atEOF = func() {
		<-ready
		p.silence(errHungUp)
		atEOF()
	}
	p.conn = jsonrpc2.NewConn(ctx, p.stream, handler(func(ctx context.Context, request *jsonrpc2.Request) {
		<-ready
		own := *request // the stream reuses the library's
		handle(ctx, &own)
	}), jsonrpc2.OnRecv(p.received), jsonrpc2.OnSend(p.sending), jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
}

func (p *peer) received(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	m := p.stream.received
	p.stream.received = wire.Message{}
	if response == nil {
		params := m.Params
		request.Method, request.Params = m.Method, &params
		request.ID, request.Notif = jsonrpc2.ID{Str: string(m.ID), IsString: true}, m.ID == nil
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if call := p.calls[response.ID.Num]; call != nil && request != nil {
		*call = m
	}
}

func (p *peer) sending(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	var m wire.Message
	switch {
	case response != nil && response.Error != nil:
		m = wire.Message{ID: json.RawMessage(response.ID.Str), Error: rawjson.Marshal(response.Error)}
	case response != nil:
		m = wire.Message{ID: json.RawMessage(response.ID.Str), Result: *response.Result}
	default:
		p.mu.Lock()
		m = *p.calls[request.ID.Num]
		p.mu.Unlock()
	}
	p.stream.sending = m
}

// call sends a request and waits for its answer.
func (p *peer) call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.silent, func() { cancel(context.Cause(p.silent)) })()
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.calls[id] = &wire.Message{ID: rawjson.Number(int(id)), Method: method, Params: params}
	p.mu.Unlock()
	err := p.conn.Call(ctx, method, nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := p.calls[id]
	delete(p.calls, id)
	switch {
	case answer.Error != nil:
		return nil, decodeError(answer.Error)
	case answer.Result != nil: // even if the other end has hung up since
		return answer.Result, nil
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, errHungUp
}

func decodeError(data json.RawMessage) error {
	rpc := &jsonrpc2.Error{Code: int64(rawjson.Int(data, "code")), Message: rawjson.Text(data, "message")}
	if details := rawjson.Get(data, "data"); details != nil {
		rpc.Data = &details
	}
	return RemoteError{rpc}
}

// A RemoteError is the other end's answer to a request that failed.
type RemoteError struct{ RPC *jsonrpc2.Error }

func (e RemoteError) Error() string { return e.RPC.Message }

func (p *peer) reply(ctx context.Context, request *jsonrpc2.Request, result json.RawMessage, err error) {
	if request.Notif {
		return
	}
	response := &jsonrpc2.Response{ID: request.ID, Result: &result}
	if err != nil {
		response.Error = toRPC(err)
	}
	_ = p.conn.SendResponse(ctx, response) // it fails only if no one is listening
}
