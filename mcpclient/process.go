package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// A process is a running stdio server, as a child or inside this program.
type process struct {
	stdin, stdout *os.File
	pid           int
	signal        func(syscall.Signal)

	exited chan struct{} // closed once the server has ended and reason is set
	reason error
	gone   chan struct{} // closed once its descendants have too
}

func startProcess(cfg Config, out *output) (*process, error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, childOut, err := os.Pipe()
	if err != nil {
		closeAll(childIn, stdin)
		return nil, err
	}
	proc.WidenPipe(stdout)
	p := &process{stdin: stdin, stdout: stdout, exited: make(chan struct{}), gone: make(chan struct{})}
	if cfg.Serve != nil {
		p.serve(cfg, childIn, childOut)
		return p, nil
	}
	defer closeAll(childIn, childOut)
	if err := p.spawn(cfg, childIn, childOut, out); err != nil {
		closeAll(stdin, stdout)
		return nil, err
	}
	return p, nil
}

func (p *process) serve(cfg Config, in, out *os.File) {
	ctx, cancel := context.WithCancel(context.Background())
	p.signal = func(syscall.Signal) { cancel() }
	go func() {
		p.reason = errors.Join(errors.New("it ended"), cfg.Serve(ctx, in, out))
		cancel()
		closeAll(in, out)
		close(p.exited)
		close(p.gone)
	}()
}

func (p *process) spawn(cfg Config, in, out *os.File, noise *output) error {
	child, err := proc.Command(cfg.Command, cfg.Args, cfg.Dir, cfg.Env)
	if err != nil {
		return err
	}
	stderr, childErr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(childErr)
	noise.forget()
	child.Stdin, child.Stdout, child.Stderr = in, out, childErr
	if err := child.Start(); err != nil {
		closeAll(stderr)
		return err
	}
	p.pid, p.signal = child.Process.Pid, child.Signal
	drained := make(chan struct{})
	go func() {
		noise.drain(stderr)
		close(drained)
	}()
	go func() {
		_ = child.Wait() // the state below says it all
		child.Signal(syscall.SIGKILL)
		// Its last words explain the exit, but a stray may hold the pipe open.
		await(drained, lastWords)
		p.reason = fmt.Errorf("it exited (%s)", child.ProcessState)
		close(p.exited)
		child.KillStrays()
		closeAll(stderr)
		close(p.gone)
	}()
	return nil
}

// lastWords is how long a dead server's pipes are still read.
const lastWords = 250 * time.Millisecond

// stop asks the server to end, ever less politely, and waits until it has.
func (p *process) stop() {
	closeAll(p.stdin)
	if !await(p.exited, time.Second) {
		p.signal(syscall.SIGTERM)
		if !await(p.exited, 2*time.Second) {
			p.signal(syscall.SIGKILL)
		}
	}
	closeAll(p.stdout)
	<-p.gone
}

func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
