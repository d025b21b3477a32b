package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A stream is all that jsonrpc2 sees of a Conn: its ObjectStream, its Handler
// and its two hooks. An id travels verbatim in ID.Str, as the library's own
// type has no room for negative, fractional or null ids.
type stream struct {
	conn *Conn
	in   *wire.Reader
	// ready is closed once conn is complete; the library starts to read before that.
	ready chan struct{}

	received wire.Message // from ReadObject to onRecv, on the reader
	sending  wire.Message // from onSend to WriteObject, under the library's send lock
}

var requestStub = []byte(`{"method":""}`)

func responseStub(id int) []byte { return fmt.Appendf(nil, `{"result":0,"id":%d}`, id) }

// ReadObject fills v with a stub of the next message that the library should see.
func (s *stream) ReadObject(v any) error {
	<-s.ready
	for {
		if err := s.conn.out.throttleReader(); err != nil {
			return io.EOF
		}
		line, err := s.in.Next()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			s.refuse(nil, CodeInvalidRequest, err.Error())
			continue
		}
		if err != nil {
			s.conn.calls.fail(ErrClosed)
			s.conn.awaitAnswers()
			return io.EOF
		}
		if stub := s.parse(line); stub != nil {
			return v.(json.Unmarshaler).UnmarshalJSON(stub)
		}
	}
}

// parse returns the stub for line, or nil if it has dealt with the line itself.
func (s *stream) parse(line []byte) []byte {
	m, err := split(line)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep) && validID(m.ID):
		s.refuse(m.ID, CodeParseError, err.Error())
	case err != nil:
		s.refuse(nil, CodeParseError, err.Error()+"; send one JSON-RPC object on each line")
	case line[0] == '[':
		s.refuse(nil, CodeInvalidRequest,
			"batches are not supported; send each request on a line of its own, and they run concurrently")
	case m.ID != nil && !validID(m.ID):
		s.refuse(nil, CodeInvalidRequest, `"id" must be a string or a number`)
	case m.Method != "":
		s.received = m
		return requestStub
	case !isResponse(m):
		s.refuse(m.ID, CodeInvalidRequest, `a request is an object with a "method"`)
	case rawjson.Int(m.ID) > 0:
		s.received = m
		return responseStub(rawjson.Int(m.ID))
	case rawjson.Int(m.Error, "code") != 0:
		// The peer refused a whole line, and cannot say which call that was.
		s.conn.calls.fail(DecodeError(m.Error))
	}
	return nil
}

func split(line []byte) (wire.Message, error) {
	var m wire.Message
	err := rawjson.CheckSyntax(line)
	if err == nil {
		m = wire.Split(line)
	}
	// A result is spared: it holds what was checked on its way in, inside our own envelopes.
	if !isResponse(m) && rawjson.TooDeep(line) {
		err = rawjson.ErrTooDeep
	}
	return m, err
}

func isResponse(m wire.Message) bool {
	return m.Method == "" && (m.Result != nil || m.Error != nil)
}

func validID(id json.RawMessage) bool {
	kind := rawjson.Kind(id)
	return kind == '"' || kind == '0' || kind == 'n'
}

func (s *stream) refuse(id json.RawMessage, code int64, message string) {
	if id == nil {
		id = null
	}
	s.conn.replyOutOfTurn(id, nil, &Error{
		Code:    code,
		Message: message,
	})
}

// onRecv puts the real message in the place of its stub.
func (s *stream) onRecv(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	m := s.received
	s.received = wire.Message{}
	if response != nil {
		if request != nil { // else it answers no open call
			s.conn.calls.setAnswer(response.ID.Num, m)
		}
		return
	}
	params := m.Params
	request.Method = m.Method
	request.Params = &params
	request.ID = verbatim(m.ID)
	request.Notif = m.ID == nil
}

func verbatim(id json.RawMessage) jsonrpc2.ID {
	return jsonrpc2.ID{
		Str:      string(id),
		IsString: true,
	}
}

// Handle runs on the reader.
func (s *stream) Handle(_ context.Context, _ *jsonrpc2.Conn, received *jsonrpc2.Request) {
	request := Request{
		Conn:   s.conn,
		Method: received.Method,
		Params: *received.Params,
	}
	if !received.Notif {
		request.ID = json.RawMessage(received.ID.Str)
	}
	s.conn.receive(request)
}

// onSend notes the real message for the WriteObject that follows.
func (s *stream) onSend(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	if response == nil {
		s.sending = s.conn.calls.request(request.ID.Num)
		return
	}
	s.sending = wire.Message{ID: json.RawMessage(response.ID.Str)}
	if response.Error != nil {
		s.sending.Error = rawjson.Marshal(response.Error)
	} else {
		s.sending.Result = *response.Result
	}
}

// WriteObject queues the message that onSend noted.
func (s *stream) WriteObject(any) error {
	m := s.sending
	s.sending = wire.Message{}
	if s.conn.requests.count() <= 1 {
		return s.conn.out.queue.SendAlone(m)
	}
	return s.conn.out.send(m)
}

// Close is called once by the library, whichever end hangs up.
func (s *stream) Close() error {
	s.conn.calls.fail(ErrClosed)
	s.conn.requests.stop(context.Canceled)
	return s.conn.out.close()
}
