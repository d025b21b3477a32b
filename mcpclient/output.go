package mcpclient

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A sharedLog passes a server's log on to each of those who share it.
type sharedLog struct {
	writers atomic.Pointer[[]io.Writer]
}

func (l *sharedLog) follow(users []*Server) {
	var writers []io.Writer
	for _, user := range users {
		if user.terms.Log != nil && !slices.Contains(writers, user.terms.Log) {
			writers = append(writers, user.terms.Log)
		}
	}
	l.writers.Store(&writers)
}

func (l *sharedLog) Write(line []byte) (int, error) {
	for _, writer := range *l.writers.Load() {
		_, _ = writer.Write(line) // one full log must not silence the others
	}
	return len(line), nil
}

// output takes what a server prints beside the protocol. It keeps the last
// lines for status and logs them, masked and at a bounded rate.
type output struct {
	log        zerolog.Logger
	refusalLog zerolog.Logger
	mask       masker

	mu       sync.Mutex
	last     []string
	refusals []refusedHost // the latest last
}

func newOutput(log zerolog.Logger, mask masker) *output {
	return &output{
		log:        log.Sample(&zerolog.BurstSampler{Burst: 200, Period: time.Second}),
		refusalLog: log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Minute}),
		mask:       mask,
	}
}

func (o *output) add(stream string, line []byte) {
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

func (o *output) drain(stderr io.Reader) {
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
func (o *output) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = nil
}

func (o *output) tail() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.last)
}
