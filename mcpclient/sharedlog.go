package mcpclient

import (
	"io"
	"slices"
	"sync/atomic"
)

// A sharedLog passes a server's log on to each of those who share it.
type sharedLog struct {
	writers atomic.Pointer[[]io.Writer]
}

func (l *sharedLog) follow(users []*Server) {
	var writers []io.Writer
	for _, user := range users {
		if user.options.Log != nil && !slices.Contains(writers, user.options.Log) {
			writers = append(writers, user.options.Log)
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
