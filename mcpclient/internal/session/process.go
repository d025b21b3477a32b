package session

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

const (
	// patience is how long a server has to end once its input is closed, before any signal.
	patience = time.Second
	// lastWords is how long a dead server's pipes are still read.
	lastWords = 250 * time.Millisecond
)

// A process is a running stdio server, as a child or inside this program.
type process struct {
	stdin  io.WriteCloser
	stdout interface {
		io.ReadCloser
		SetReadDeadline(time.Time) error
	}
	pid int
	// end closes stdin and then ends the server. It does so once, however often it is called.
	end func()

	exited chan struct{} // closed once the server has ended and reason is set
	reason error
	gone   chan struct{} // closed once its process group is empty too
}

func (c *Conn) startProcess(cfg Config) (*process, error) {
	p := &process{exited: make(chan struct{}), gone: make(chan struct{})}
	if cfg.Serve != nil {
		p.serve(cfg)
		return p, nil
	}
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
	p.stdin, p.stdout = stdin, stdout
	defer closeAll(childIn, childOut)
	if err := p.spawn(c, cfg, childIn, childOut); err != nil {
		closeAll(stdin, stdout)
		return nil, err
	}
	return p, nil
}

func (p *process) serve(cfg Config) {
	var in, out net.Conn
	p.stdin, in = net.Pipe()
	p.stdout, out = net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	p.end = sync.OnceFunc(func() {
		closeAll(p.stdin)
		bounded.Wait(p.exited, patience)
		cancel()
		bounded.Wait(p.exited, patience)
	})
	go func() {
		p.reason = errors.Join(errors.New("it ended"), cfg.Serve(ctx, in, out))
		cancel()
		closeAll(in, out)
		close(p.exited)
		close(p.gone)
	}()
}

func (p *process) spawn(c *Conn, cfg Config, in, out *os.File) error {
	child, err := proc.Command(cfg.Command)
	if err != nil {
		return err
	}
	stderr, childErr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(childErr)
	c.output.forget()
	child.Stdin = in
	child.Stdout = out
	child.Stderr = childErr
	release, err := cfg.Start(child, c.fail)
	if err != nil {
		closeAll(stderr)
		return err
	}
	p.pid = child.Process.Pid
	drained := make(chan struct{})
	go func() {
		c.drain(stderr)
		close(drained)
	}()
	p.end = sync.OnceFunc(func() {
		closeAll(p.stdin)
		child.Stop(patience)
		release()
		// A process that left the group may hold the pipe open for good.
		if !proc.Silent(stderr) {
			bounded.Wait(drained, lastWords)
		}
		closeAll(stderr)
	})
	go func() {
		_ = child.Wait()                 // the state below says it all
		bounded.Wait(drained, lastWords) // they explain the exit
		p.reason = &exitError{state: child.ProcessState.String(), stderr: c.output.lastOfStderr()}
		close(p.exited)
		// The child may have been a wrapper, such as npx, whose server still has to save.
		p.end()
		close(p.gone)
	}()
	return nil
}

// stop asks the server to end, ever less politely, and waits until it has.
func (p *process) stop() {
	p.end()
	closeAll(p.stdout)
	<-p.gone
}

func closeAll(files ...io.Closer) {
	for _, file := range files {
		_ = file.Close()
	}
}
