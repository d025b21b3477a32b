package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Output runs a child to its end, or to that of ctx, and returns what it printed. A failure quotes its stderr.
func Output(ctx context.Context, spec Spec) ([]byte, error) {
	child, err := Command(spec)
	if err != nil {
		return nil, err
	}
	var stdout, stderr boundedBuffer
	child.Stdout = &stdout
	child.Stderr = &stderr
	child.WaitDelay = 250 * time.Millisecond // an agent that it starts may keep the pipes
	if err := child.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	defer child.Stop(0)
	select {
	case <-exited:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if child.ProcessState.Success() {
		return stdout.kept.Bytes(), nil
	}
	const mostQuoted = 2000
	words := strings.Join(strings.Fields(strings.ToValidUTF8(stderr.kept.String(), "\uFFFD")), " ")
	if words == "" {
		return nil, fmt.Errorf("%s", child.ProcessState)
	}
	return nil, fmt.Errorf("%s: %s", child.ProcessState, safetext.Cut(words, mostQuoted))
}

// A boundedBuffer fails a writer that does not end.
type boundedBuffer struct{ kept bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	const most = 1 << 20
	if b.kept.Len() > most {
		return 0, io.ErrShortWrite
	}
	return b.kept.Write(data)
}
