package session

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
)

// An Output takes what a server prints beside the protocol. It keeps the last
// lines for status and logs them, masked and at a bounded rate.
type Output struct {
	log  zerolog.Logger
	mask *mask.Masker

	mu   sync.Mutex
	last []string
}

// NewOutput returns an Output for all the connections to one server.
func NewOutput(log zerolog.Logger, masker *mask.Masker) *Output {
	return &Output{log: log.Sample(&zerolog.BurstSampler{Burst: 200, Period: time.Second}), mask: masker}
}

func (o *Output) add(stream string, line []byte) {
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
}

func (o *Output) drain(stderr io.Reader) {
	lines := wire.NewReader(stderr, 1<<20)
	for {
		line, err := lines.Next()
		if _, long := errors.AsType[*wire.TooLongError](err); long {
			line = []byte("(a line of over 1 MiB)")
		} else if err != nil {
			return
		}
		o.add("stderr", line)
	}
}

// forget drops the lines of an earlier process.
func (o *Output) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = nil
}

// Tail returns the last lines.
func (o *Output) Tail() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.last)
}
