package control

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A stream frames messages for jsonrpc2, and answers what is not a request
// instead of hanging up. Payloads go round the library, which would decode
// them a dozen times and sort their keys: it is shown a stub, and its hooks,
// which run on the reader and under the send lock, swap the real parts in.
type stream struct {
	conn net.Conn
	in   *wire.Reader
	out  *wire.Writer
	// atEOF runs when the other end has finished sending, before the connection closes.
	atEOF func()
	// refused is given the error with which the other end refused a whole line.
	refused func(json.RawMessage)

	received, sending wire.Message
	request           reflect.Value
	watching          atomic.Bool
}

func (s *stream) ReadObject(v any) error {
	for {
		// An end that does not read its answers gets no more work done.
		if err := s.out.Wait(4 << 20); err != nil {
			return io.EOF
		}
		line, err := s.in.Next()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			s.refuse(nil, jsonrpc2.CodeInvalidRequest, err.Error())
			continue
		} else if err != nil {
			s.atEOF()
			return io.EOF
		}
		if stub := s.parse(line); stub != nil {
			return s.show(v, stub)
		}
	}
}

var requestStub = []byte(`{"method":""}`)

// show fills v from stub. Every request has the same stub, so that is decoded once.
func (s *stream) show(v any, stub []byte) error {
	isRequest := s.received.Method != ""
	if isRequest && s.request.IsValid() {
		reflect.ValueOf(v).Elem().Set(s.request)
		return nil
	}
	if isRequest {
		s.request = reflect.ValueOf(v).Elem()
	}
	return v.(json.Unmarshaler).UnmarshalJSON(stub)
}

// parse returns what to show the library, or nil if it has dealt with the line.
func (s *stream) parse(line []byte) []byte {
	var m wire.Message
	err := rawjson.CheckSyntax(line)
	if err == nil {
		m = wire.Split(line)
	}
	// A result is spared: it holds what was checked on its way in, inside our own envelopes.
	if response := m.Method == "" && (m.Result != nil || m.Error != nil); !response && rawjson.TooDeep(line) {
		err = rawjson.ErrTooDeep
	}
	if err != nil {
		s.refuse(nil, jsonrpc2.CodeParseError, err.Error()+"; send one JSON-RPC object on each line")
		return nil
	}
	s.received = m
	switch {
	case line[0] == '[':
		s.refuse(nil, jsonrpc2.CodeInvalidRequest, "batches are not supported; send each request on a line of its own, and they run concurrently")
	case m.ID != nil && !slices.Contains([]byte{'"', '0', 'n'}, rawjson.Kind(m.ID)):
		s.refuse(nil, jsonrpc2.CodeInvalidRequest, `"id" must be a string or a number`)
	case m.Method != "":
		return requestStub
	case m.Result == nil && m.Error == nil:
		s.refuse(m.ID, jsonrpc2.CodeInvalidRequest, `a request is an object with a "method"`)
	case rawjson.Int(m.ID) > 0:
		return slices.Concat([]byte(`{"result":0,"id":`), m.ID, []byte("}"))
	case m.Error != nil && rawjson.Int(m.Error, "code") != 0:
		s.refused(m.Error)
	}
	return nil
}

func (s *stream) refuse(id json.RawMessage, code int64, message string) {
	if id == nil {
		id = json.RawMessage("null")
	}
	_ = s.send(wire.Message{ID: id, Error: rawjson.Marshal(jsonrpc2.Error{Code: code, Message: message})})
}

func (s *stream) WriteObject(any) error {
	m := s.sending
	s.sending = wire.Message{}
	return s.send(m)
}

func (s *stream) send(m wire.Message) error {
	err := s.out.SendMessage(m)
	if s.out.Backlog() > 1<<20 && s.watching.CompareAndSwap(false, true) {
		go s.watchBacklog()
	}
	return err
}

// watchBacklog hangs up on an end that has stopped reading: soon if much is
// held for it, otherwise after a while.
func (s *stream) watchBacklog() {
	const tick, patience = 250 * time.Millisecond, time.Minute
	defer s.watching.Store(false)
	for stalled := time.Duration(0); s.out.Backlog() > 0; {
		before := s.out.Written()
		time.Sleep(tick)
		if stalled += tick; s.out.Written() != before {
			stalled = 0
		} else if stalled > patience || s.out.Backlog() > wire.MaxMessage || s.out.Wait(math.MaxInt) != nil {
			_ = s.conn.Close()
			return
		}
	}
}

// Close sends what is left, if the other end takes it.
func (s *stream) Close() error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = s.out.Wait(0)
	return s.conn.Close()
}
