package hooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	mostPrinted = 64 << 20
	mostQuoted  = 2000
)

// An ending is what a command left.
type ending struct {
	state  *os.ProcessState
	stdout []byte
	stderr string
}

func (e ending) failure() error {
	return errors.New(strings.TrimSuffix(e.state.String()+": "+e.stderr, ": "))
}

// run gives shell code its input, and returns when it has ended or ctx has. Its process group ends then too.
func (c command) run(ctx context.Context, code string, input []byte, args ...string) (ending, error) {
	if c.Broken != "" {
		return ending{}, errors.New(c.Broken)
	}
	child, err := c.child(shell(), append([]string{"-c", code}, args...))
	if err != nil {
		return ending{}, err
	}
	// Wait would give up on a pipe of its own after WaitDelay, and a lost refusal would let the call run.
	printed, stdout, err := os.Pipe()
	if err != nil {
		return ending{}, err
	}
	defer printed.Close()
	var stderr head
	child.Stdin = bytes.NewReader(input)
	child.Stdout = stdout
	child.Stderr = &stderr
	child.WaitDelay = 250 * time.Millisecond
	err = child.Start()
	stdout.Close()
	if err != nil {
		return ending{}, err
	}
	running, stop := context.WithCancel(ctx)
	context.AfterFunc(running, func() { child.Stop(0) })
	defer context.AfterFunc(ctx, func() { printed.Close() })()
	go func() {
		_ = child.Wait() // its state says more
		stop()
	}()

	text, err := io.ReadAll(io.LimitReader(printed, mostPrinted))
	if len(text) == mostPrinted {
		return ending{}, fmt.Errorf("it printed %d MiB or more", mostPrinted>>20)
	}
	<-running.Done()
	if ctx.Err() != nil {
		return ending{}, context.Cause(ctx)
	}
	return ending{state: child.ProcessState, stdout: text, stderr: quotable(string(stderr))}, err
}

// shell is bash where there is one, since people write hooks in its syntax.
func shell() string {
	if bash, err := exec.LookPath("/bin/bash"); err == nil {
		return bash
	}
	return "/bin/sh"
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	if len(*h) <= mostQuoted {
		*h = append(*h, data...)
	}
	return len(data), nil
}

func quotable(text string) string {
	return safetext.Cut(strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " "), mostQuoted)
}

func (s Spec) child(program string, args []string) (*proc.Child, error) {
	return proc.Command(proc.Spec{
		Command:   program,
		Args:      args,
		Dir:       s.Dir,
		Env:       s.Env,
		Inherited: s.Inherited,
		Umask:     s.Umask,
	})
}
