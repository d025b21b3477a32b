package session

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
)

// An Output takes what a server prints beside the protocol. It keeps the last
// lines for status and logs them, masked and at a bounded rate.
type Output struct {
	log  zerolog.Logger
	mask *mask.Masker

	mu     sync.Mutex
	last   []string
	stderr []string // the last lines of that stream alone
}

// NewOutput returns an Output for all the connections to one server.
func NewOutput(log zerolog.Logger, masker *mask.Masker) *Output {
	return &Output{log: log.Sample(&zerolog.BurstSampler{Burst: 200, Period: time.Second}), mask: masker}
}

// add returns the line as it is kept.
func (o *Output) add(stream string, line []byte) string {
	const keptLines, lineBytes = 20, 2000
	text := o.mask.Replace(string(line))
	if len(text) > lineBytes {
		text = strings.Clone(text[:lineBytes]) + "…"
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	o.log.Info().Str("stream", stream).Msg(text)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = append(o.last[max(0, len(o.last)-keptLines+1):], text)
	if stream == "stderr" {
		o.stderr = append(o.stderr[max(0, len(o.stderr)-keptLines+1):], text)
	}
	return text
}

func (c *Conn) drain(stderr io.Reader) {
	lines := wire.NewReader(stderr, 1<<20)
	for {
		line, err := lines.NextIndented()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			line = []byte("(a line of over 1 MiB)")
		} else if err != nil {
			return
		}
		c.traceStderr(c.output.add("stderr", line))
	}
}

// forget drops the lines of an earlier process.
func (o *Output) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = nil
	o.stderr = nil
}

// Tail returns the last lines.
func (o *Output) Tail() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.last)
}

func (o *Output) lastOfStderr() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.stderr)
}

// An exitError is the end of a server's process.
type exitError struct {
	state  string
	stderr []string
}

func (e *exitError) Error() string { return "it exited (" + e.state + ")" }

// WithLastWords adds the end of a server's stderr to an error that came of its exit.
func WithLastWords(err error) error {
	const mostLines, lineLength = 15, 300
	exit, exited := errors.AsType[*exitError](err)
	if !exited || len(exit.stderr) == 0 {
		return err
	}
	var words strings.Builder
	for _, line := range exit.stderr[max(0, len(exit.stderr)-mostLines):] {
		words.WriteString("\n  " + safetext.Block(safetext.Cut(line, lineLength)))
	}
	return fmt.Errorf("%w; its stderr ended with:%s", err, &words)
}
