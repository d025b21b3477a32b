package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestIDsAndPayloadsPassVerbatim(t *testing.T) {
	const payload = `{"z":12345678901234567890.10,"a":"\ud800"}`
	p := newPair(t, Options{})
	for _, id := range []string{`1`, `0`, `-1`, `1.50`, `99999999999999999999`, `"\u0061"`, `""`, `null`} {
		p.write(`{"id":` + id + `,"method":"echo","params":` + payload + `}`)
		testkit.Equal(t, p.next(), `{"jsonrpc":"2.0","id":`+id+`,"result":`+payload+`}`)
	}
}

func TestTheConnectionOutlivesEachFailure(t *testing.T) {
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for _, c := range []struct{ name, line, want string }{
		{"not JSON", `{"id":1,`, `"id":null,"error":{"code":-32700`},
		{"too deep", `{"id":1,"method":"echo","params":` + deep + `}`, `"code":-32700`},
		{"too long", strings.Repeat("1", 200_000), `"code":-32600`},
		{"batch", `[{"id":1,"method":"echo"}]`, "batches are not supported"},
		{"object as id", `{"id":{},"method":"echo"}`, `"id":null,"error":{"code":-32600`},
		{"no method", `{"id":4}`, `"id":4,"error":{"code":-32600`},
		{"plain error", `{"id":4,"method":"fail"}`, `"error":{"code":-32000,"message":"it failed"}`},
		{"panic", `{"id":4,"method":"panic"}`, `"error":{"code":-32603,"message":"panic: a bug"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPair(t, Options{
				MaxMessage: 1000,
				Panicked:   func(r *Request, value any, _ []byte) string { return fmt.Sprint(r.Method, ": ", value) },
			})
			p.write(c.line)
			testkit.Contains(t, p.next(), c.want)
			p.request("echo", 2, 1)
			testkit.Equal(t, p.next(), `{"jsonrpc":"2.0","id":2,"result":null}`)
		})
	}
}

func TestNotificationsComeInOrderAndGetNoAnswer(t *testing.T) {
	methods := make(chan string, 2)
	p := newPair(t, Options{Notified: func(r *Request) { methods <- r.Method }})
	p.write(`{"method":"first"}`)
	p.write(`{"method":"second"}`)
	p.request("echo", 1, 1)
	testkit.Contains(t, p.next(), `"id":1`)
	testkit.Equal(t, <-methods+" "+<-methods, "first second")
}

func TestCancel(t *testing.T) {
	p := newPair(t, Options{})
	p.request("wait", 1, 3)
	p.write(`{"method":"cancel","params":{"id":2}}`)
	testkit.Contains(t, p.next(), `"id":2`, ErrCancelled.Error())
	p.request("cancel", 4, 1)
	testkit.Contains(t, p.next()+p.next()+p.next(), `"id":1,"error"`, `"id":3,"error"`, `{"cancelled":2}`)
}

func TestRequestsRunConcurrentlyUpToTheBound(t *testing.T) {
	p := newPair(t, Options{})
	p.request("wait", 1, MaxRequests+1)
	testkit.Contains(t, p.next(), `"id":2049`, "not run", "2048 requests in flight")
	p.awaitStarted(MaxRequests)
	p.write(`{"method":"cancel","params":{"id":7}}`)
	testkit.Contains(t, p.next(), `"id":7,"error"`)
	p.request("echo", 3000, 1)
	testkit.Contains(t, p.next(), `"id":3000,"result"`)
}

func TestAHalfClosedPeerGetsItsAnswers(t *testing.T) {
	p := newPair(t, Options{})
	p.request("wait", 1, 1)
	testkit.Equal(t, p.peer.(*net.UnixConn).CloseWrite(), nil)
	testkit.Eventually(t, "the end of the input", func() bool { return errors.Is(p.conn.Err(), ErrClosed) })
	close(p.release)
	testkit.Contains(t, p.next(), "released")
	<-p.served
}

func TestClosingCancelsThePeersRequests(t *testing.T) {
	p := newPair(t, Options{})
	p.request("wait", 1, 100)
	testkit.Equal(t, p.peer.Close(), nil)
	<-p.served
	testkit.Equal(t, p.conn.requests.count(), 0)
}

func TestStoppingAnswersWithTheReason(t *testing.T) {
	p := newPair(t, Options{})
	p.request("wait", 1, 1)
	p.awaitStarted(1)
	p.stop(errors.New("closing time"))
	testkit.Contains(t, p.next(), "closing time")
	<-p.served
}

func TestCall(t *testing.T) {
	for _, c := range []struct{ name, answer, want string }{
		{"result", `{"id":1,"result":{"b":1,"a":2}}`, `{"b":1,"a":2} <nil>`},
		{"null result", `{"id":1,"result":null}`, `null <nil>`},
		{"stray answer first", `{"id":9,"result":9}` + "\n" + `{"id":1,"result":1}`, `1 <nil>`},
		{"error", `{"id":1,"error":{"code":5,"message":"no"}}`, ` no`},
		{"line refused", `{"id":null,"error":{"code":-32600,"message":"too long"}}`, ` too long`},
		{"hung up", ``, ` the connection was closed`},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPair(t, Options{})
			outcome := make(chan string)
			go func() {
				result, err := p.conn.Call(context.Background(), "question", []byte(`[1]`))
				outcome <- fmt.Sprintf("%s %v", result, err)
			}()
			testkit.Equal(t, p.next(), `{"jsonrpc":"2.0","id":1,"method":"question","params":[1]}`)
			p.write(c.answer)
			_ = p.peer.Close()
			testkit.Equal(t, <-outcome, c.want)
		})
	}
}
