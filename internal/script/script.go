// Package script runs JavaScript that calls tools, on QuickJS in a child process of this program.
//
// Start with [Run]. A script has no files, network, environment or processes:
// all that it can do is ask its [Host] for a call. Whatever it does, this
// process stays healthy. The package speaks MCP's shapes and knows nothing of Claude.
package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// Limits bound a script. None may be zero.
type Limits struct {
	// CPU is rounded up to whole seconds. Waiting for a tool or a person does not count.
	CPU time.Duration
	// Wait bounds the time for which the script only waits for its timers.
	Wait   time.Duration
	Memory int // bytes
	Calls  int
}

const (
	// MaxCode bounds the text of a script, in bytes.
	MaxCode = 1 << 20
	// MaxOutput bounds what it gives back, in bytes.
	MaxOutput = 16 << 20
)

// A Host has the tools. Its methods are called from one goroutine.
type Host interface {
	// Start queues a call, and does not wait. done is given its MCP result, or why there is none.
	Start(name string, arguments json.RawMessage, done func(result Result, err error))
	// Names returns those of the tools that the script may call.
	Names() []string
	// Environment is that of the script's caller, or nil.
	Environment() *environ.Environment
}

// Run runs the body of an async function, with args, a JSON object or nil, as a global. It returns what that has logged
// and returned as MCP content blocks, also with an error. Calls may then still be under way.
func Run(ctx context.Context, code string, args json.RawMessage, limits Limits, host Host) ([]json.RawMessage, error) {
	if len(code) > MaxCode {
		return nil, fmt.Errorf("its code is over the limit of %d bytes; have tools fetch the data", MaxCode)
	}
	if rawjson.Absent(args) {
		args = json.RawMessage("{}")
	}
	p, err := startProcess(ctx, host.Environment())
	if err != nil {
		return nil, fmt.Errorf("its engine could not start: %w", err)
	}
	defer p.stop()
	r := &run{code: code, limits: limits, host: host, process: p}
	err = r.serve(ctx, args)
	return r.output.blocks(), err
}

// A run is the daemon's side of one script.
type run struct {
	code    string
	limits  Limits
	host    Host
	process *process
	output  output
	calls   int
}

func (r *run) seconds() uint64 { return uint64((r.limits.CPU + time.Second - 1) / time.Second) }

func (r *run) serve(ctx context.Context, args json.RawMessage) error {
	o := order{Code: r.code, Args: wire.OneLine(args), Seconds: r.seconds(), Memory: r.limits.Memory, WaitMS: r.limits.Wait.Milliseconds()}
	_ = r.process.in.Send(rawjson.Marshal(o), []byte("\n")) // a child that has died is seen by its output
	for {
		line, err := r.process.out.Next()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			return fmt.Errorf("it gave a value of over %d bytes; give less at once", wire.MaxMessage)
		}
		if err != nil {
			return r.whyDead()
		}
		if err := rawjson.Check(line); err != nil {
			return fmt.Errorf("it gave a value that cannot be used: %w", err)
		}
		m := wire.Split(line)
		if m.Method == "end" {
			return nil
		}
		if err := r.take(m); err != nil {
			return err
		}
	}
}

func (r *run) take(m wire.Message) error {
	switch m.Method {
	case "call":
		return r.call(m)
	case "names":
		_ = r.process.in.SendMessage(wire.Message{ID: m.ID, Result: rawjson.Marshal(r.host.Names())})
		return nil
	case "text":
		return r.output.addText(rawjson.Text(m.Params))
	case "block":
		return r.output.addBlock(m.Params)
	}
	return r.explain(failure{Message: rawjson.Text(m.Params, "message"), Stack: rawjson.Text(m.Params, "stack")})
}

func (r *run) call(m wire.Message) error {
	r.calls++
	if r.calls > r.limits.Calls {
		return fmt.Errorf("it reached its limit of %d calls (limits.scriptCalls)", r.limits.Calls)
	}
	params := rawjson.Parse(m.Params)
	r.host.Start(params.Text("name"), params.Get("arguments"), func(result Result, err error) {
		answer := answerOf(result, err, rawjson.Bool(params.Get("raw")))
		answer.ID = m.ID
		_ = r.process.in.SendMessage(answer) // it fails if the script has ended
	})
	return nil
}
