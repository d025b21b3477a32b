package rpc

// These tests pin what this package assumes of jsonrpc2. If one fails after an
// upgrade, stream.go must change.

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// A spy is a stream, a handler and both hooks, and notes what the library does with them.
type spy struct {
	stubs   chan []byte
	written chan struct{}
	closed  chan struct{}

	mu    sync.Mutex
	steps []string
}

func newSpy(t *testing.T) (*spy, *jsonrpc2.Conn) {
	s := &spy{
		stubs:   make(chan []byte, 10),
		written: make(chan struct{}, 1000),
		closed:  make(chan struct{}),
	}
	return s, jsonrpc2.NewConn(t.Context(), s, s,
		jsonrpc2.OnRecv(s.onRecv),
		jsonrpc2.OnSend(s.onSend),
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
}

func (s *spy) note(format string, args ...any) {
	runtime.Gosched() // so that steps which could overlap do
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, fmt.Sprintf(format, args...))
}

func (s *spy) story() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.steps, "; ")
}

func (s *spy) ReadObject(v any) error {
	select {
	case stub, ok := <-s.stubs:
		if ok {
			s.note("read")
			return v.(json.Unmarshaler).UnmarshalJSON(stub)
		}
	case <-s.closed:
	}
	return io.EOF
}

func (s *spy) WriteObject(any) error {
	s.note("write")
	s.written <- struct{}{}
	return nil
}

func (s *spy) Close() error {
	s.note("close")
	close(s.closed)
	return nil
}

func (s *spy) Handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) {
	s.note("handle %s %s", request.Method, request.ID.Str)
}

func (s *spy) onRecv(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	if response != nil {
		s.note("answer %d, expected: %t", response.ID.Num, request != nil)
		return
	}
	s.note("request")
	request.Method = "swapped"
	request.ID = verbatim([]byte("-1.5"))
}

func (s *spy) onSend(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	if response != nil {
		s.note("reply %s %s", response.ID.Str, *response.Result)
		return
	}
	s.note("call %d", request.ID.Num)
}

func TestLibraryRunsOnRecvThenTheHandlerBeforeItReadsAgain(t *testing.T) {
	s, _ := newSpy(t)
	s.stubs <- requestStub
	s.stubs <- requestStub
	close(s.stubs)
	<-s.closed
	testkit.Equal(t, s.story(), strings.Repeat("read; request; handle swapped -1.5; ", 2)+"close")
}

func TestLibraryPairsOnSendWithWriteAndLeavesTheResponseAlone(t *testing.T) {
	s, conn := newSpy(t)
	var senders sync.WaitGroup
	for range 100 {
		senders.Go(func() {
			result := json.RawMessage("not even JSON")
			_ = conn.SendResponse(t.Context(), &jsonrpc2.Response{
				ID:     verbatim([]byte("1e9")),
				Result: &result,
			})
		})
	}
	senders.Wait()
	testkit.Equal(t, s.story()+"; ", strings.Repeat("reply 1e9 not even JSON; write; ", 100))
}

func TestLibraryKeepsOurIDAndRunsOnRecvBeforeTheCallReturns(t *testing.T) {
	s, conn := newSpy(t)
	go func() {
		<-s.written
		s.stubs <- responseStub(7)
	}()
	testkit.Equal(t, conn.Call(t.Context(), "m", nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Num: 7})), nil)
	testkit.Equal(t, s.story(), "call 7; write; read; answer 7, expected: true")
}

func TestLibraryForgetsACallThatWasGivenUp(t *testing.T) {
	s, conn := newSpy(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Equal(t, conn.Call(ctx, "m", nil, nil, jsonrpc2.PickID(jsonrpc2.ID{Num: 7})), context.Canceled)
	s.stubs <- responseStub(7)
	close(s.stubs)
	<-s.closed
	testkit.Equal(t, s.story(), "call 7; write; read; answer 7, expected: false; close")
}

func TestLibraryClosesTheStreamOnceAndSendsNothingAfter(t *testing.T) {
	s, conn := newSpy(t)
	testkit.Equal(t, conn.Close(), nil)
	testkit.Equal(t, conn.Close(), jsonrpc2.ErrClosed)
	testkit.Equal(t, conn.Call(t.Context(), "m", nil, nil), jsonrpc2.ErrClosed)
	testkit.Equal(t, s.story(), "close")
}
