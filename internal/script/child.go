package script

import (
	"context"
	_ "embed" // for the prelude
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"modernc.org/quickjs"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

//go:embed prelude.js
var prelude string

//go:embed values.js
var valuesCode string

//go:embed dates.js
var datesCode string

// childName is the name under which this program is started to run a script.
const childName = "mcpbridge-script"

// The child takes over before main, so that a program that uses the library need not know of it.
func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		serveChild()
		syscall.Exit(0)
	}
}

// An order is the first line that a child reads.
type order struct {
	Code    string          `json:"code"`
	Args    json.RawMessage `json:"args"`
	Seconds uint64          `json:"seconds"` // of CPU time
	Memory  int             `json:"memory"`
	WaitMS  int64           `json:"wait"`
}

// A child runs one script. It waits only between the script's steps.
type child struct {
	vm      *quickjs.VM
	answers chan []byte
	names   chan []byte
}

// namesID is the id of the request for the names of the tools. No call has it.
const namesID = "0"

func serveChild() {
	lines := wire.NewReader(os.Stdin, math.MaxInt)
	var o order
	if line, err := lines.Next(); err != nil || rawjson.Unmarshal(line, &o) != nil {
		return
	}
	c := &child{answers: make(chan []byte, 64), names: make(chan []byte)}
	go c.read(lines)
	err := c.setUp(o)
	if err == nil {
		err = c.run(o)
	}
	report := failure{Message: err.Error()}
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		report.Stack = thrown.Stack
	}
	c.fail(report)
}

// read ends the process when the daemon has gone, or wants no more of it.
func (c *child) read(lines *wire.Reader) {
	for {
		line, err := lines.Next()
		switch {
		case err != nil:
			syscall.Exit(0)
		case string(rawjson.Get(line, "id")) == namesID:
			c.names <- rawjson.Get(line, "result")
		default:
			c.answers <- line
		}
	}
}

func (c *child) setUp(o order) (err error) {
	const deepest = 256 << 20 // of the Go stack, on which the engine's parsers recurse
	debug.SetMaxStack(deepest)
	if c.vm, err = quickjs.NewVM(); err != nil {
		return err
	}
	c.vm.SetMemoryLimit(uintptr(o.Memory))
	// Linux kills a process a second after this warning. Other systems only warn.
	warned, _ := signal.NotifyContext(context.Background(), syscall.SIGXCPU)
	context.AfterFunc(warned, func() { syscall.Exit(outOfCPU) })
	ceiling := cpuCeiling()
	cpu := syscall.Rlimit{Cur: min(o.Seconds, ceiling), Max: min(o.Seconds+1, ceiling)}
	return errors.Join(
		syscall.Setrlimit(syscall.RLIMIT_CPU, &cpu),
		syscall.Setrlimit(syscall.RLIMIT_CORE, new(syscall.Rlimit)),
		c.vm.RegisterHostFunc("__send", c.send),
		c.vm.RegisterHostFunc("__names", c.toolNames),
		c.vm.RegisterHostFunc("__base64", convertBase64),
		c.vm.RegisterHostFunc("__locale", c.loadLocale),
		trackRejections(c.vm),
	)
}

// outOfCPU is the exit code of a child that was warned of its limit.
const outOfCPU = 128 + int(syscall.SIGXCPU)

// cpuCeiling returns the seconds of CPU time that this process and its children cannot go beyond.
func cpuCeiling() uint64 {
	limit := syscall.Rlimit{Max: math.MaxUint64}
	_ = syscall.Getrlimit(syscall.RLIMIT_CPU, &limit)
	return limit.Max
}

func (c *child) send(args []any) (any, error) {
	line, _ := args[0].(string)
	_, err := os.Stdout.WriteString(line + "\n")
	return nil, err
}

func (c *child) toolNames([]any) (any, error) {
	if _, err := c.send([]any{`{"id":` + namesID + `,"method":"names"}`}); err != nil {
		return nil, err
	}
	return string(<-c.names), nil
}

// run returns only if the script cannot go on. One that has ended says so itself, and the daemon then ends the process.
func (c *child) run(o order) error {
	if _, err := c.vm.Eval(valuesCode+datesCode+prelude, quickjs.EvalGlobal); err != nil {
		return err
	}
	code := plainCode(o.Code)
	if _, err := c.vm.Call("__loop.start", code, mayBeFunction(code), string(o.Args)); err != nil {
		return err
	}
	mayWait := time.Duration(o.WaitMS) * time.Millisecond
	for {
		if err := c.runJobs(); err != nil {
			return err
		}
		step, err := c.vm.Call("__loop.step")
		if err != nil {
			return err
		}
		millis, _ := step.(int)
		if busy, _ := c.vm.Call("__loop.busy"); millis > 0 && busy != true {
			mayWait -= time.Duration(millis) * time.Millisecond
		}
		if mayWait < 0 {
			return errWaitsTooLong
		}
		if err := c.await(millis); err != nil {
			return err
		}
	}
}

// runJobs goes on until no promise has work left, as the engine does only so much at once.
func (c *child) runJobs() error {
	for {
		if ran, err := c.vm.ExecutePendingJobs(); err != nil || ran == 0 {
			return err
		}
	}
}

// await hands the script an answer, if one comes within so many milliseconds. Below 0, it waits for one.
func (c *child) await(millis int) error {
	var due <-chan time.Time
	if millis >= 0 {
		due = time.After(time.Duration(millis) * time.Millisecond)
	}
	select {
	case line := <-c.answers:
		_, err := c.vm.Call("__loop.answer", string(line), hasLongDigits(line))
		return err
	case <-due:
		return nil
	}
}

func (c *child) fail(report failure) {
	_, _ = c.send([]any{string(rawjson.With(json.RawMessage(`{"method":"fail"}`), "params", rawjson.Marshal(report)))})
}
