package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// These begin a line of a trace.
const (
	toServer   = "> "
	fromServer = "< "
	fromStderr = "! "
)

func (f *Flight) traced() bool { return f != nil && f.call.Trace != nil }

func (f *Flight) trace(direction string, m wire.Message) {
	const mostBytes = 64 << 10
	if !f.traced() {
		return
	}
	if line := m.Bytes(); rawjson.Check(line) == nil {
		masked := f.conn.output.mask.ReplaceJSON(rawjson.Clean(line))
		f.call.Trace(direction + safetext.CutBytes(string(masked), mostBytes))
	}
}

// traceAnswer shows nothing of a request that failed without an answer.
func (f *Flight) traceAnswer(direction string, id, result json.RawMessage, err error) {
	if refusal, refused := errors.AsType[*failure.RPCError](err); refused && refusal != nil {
		f.trace(direction, wire.Message{ID: id, Error: rawjson.Marshal(refusal)})
	} else if result != nil {
		f.trace(direction, wire.Message{ID: id, Result: result})
	}
}

// noteForTrace is for a flight that has just begun. Stderr, and a message that names no call, may be about
// any call that the server has. So they are traced only until another caller's comes. The caller holds mu.
func (c *Conn) noteForTrace(f *Flight) {
	const crowded = "(another call is using the server, so its stderr and the messages that name no call are left out)"
	first := !c.called
	c.called = true
	if earlier := c.alone.Swap(nil); earlier != nil {
		earlier.call.Trace(crowded)
	}
	if !f.traced() {
		return
	}
	if len(c.flights) > 1 {
		f.call.Trace(crowded)
		return
	}
	c.alone.Store(f)
	if first { // it was started for this call, or for none
		for _, line := range c.output.lastOfStderr() {
			c.traceStderr(line)
		}
	}
}

func (c *Conn) traceStderr(line string) {
	if f := c.alone.Load(); f != nil {
		f.call.Trace(fromStderr + line)
	}
}

// tracer returns the flight whose trace a server's message belongs in, or nil.
func (c *Conn) tracer(ctx context.Context) *Flight {
	if f := c.alone.Load(); f != nil && c.kind != kindHTTP {
		return f
	}
	return flightOf(ctx)
}

// EndTrace waits for the last of stderr, which may be read after the answer. It holds up no other call.
func (f *Flight) EndTrace() {
	if !f.traced() {
		return
	}
	if f.conn.stdio != nil {
		time.Sleep(50 * time.Millisecond)
	}
	f.conn.alone.CompareAndSwap(f, nil)
}
