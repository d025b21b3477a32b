package store

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	logSuffix = ".log"
	// largestLog is the size at which a scope's log is set aside, and begun again.
	largestLog = 5 << 20
	// keptLogs is how many logs that no one writes any more are kept.
	keptLogs = 20
)

// OpenLog returns the scope's log at path, which no other process may write. Of the
// logs beside it that are not open, it removes all but the 20 that were written last.
func OpenLog(path string) *LogFile {
	file := &scopeLog{path: path}
	log := newLogFile(path, file)
	_ = file.open() // the first write tries again, and reports a failure
	pruneLogs(filepath.Dir(path))
	return log
}

func pruneLogs(dir string) {
	logs := newestFirst(dir, logSuffix)
	if len(logs) <= keptLogs {
		return
	}
	closed := 0
	for _, log := range logs {
		path := filepath.Join(dir, log.Name())
		if Locked(path) {
			continue
		}
		closed++
		if closed > keptLogs {
			_ = os.Remove(path)
		}
	}
}

// A scopeLog is a rotated file that is locked while it is open. Scopes come and go, and
// lumberjack would leave a goroutine behind for each.
type scopeLog struct {
	path string

	mu     sync.Mutex
	file   *os.File
	lock   *flock.Flock
	size   int64
	closed bool
}

func (l *scopeLog) open() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	l.file = file
	l.size, _ = file.Seek(0, io.SeekEnd)
	l.lock = flock.New(l.path)
	_, _ = TakeLock(l.lock) // it only keeps the file from being pruned
	return nil
}

func (l *scopeLog) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, os.ErrClosed
	}
	if l.file != nil && l.size+int64(len(lines)) > largestLog {
		l.closeFile()
		_ = os.Rename(l.path, strings.TrimSuffix(l.path, logSuffix)+"-older"+logSuffix)
	}
	if l.file == nil {
		if err := l.open(); err != nil {
			return 0, err
		}
	}
	n, err := l.file.Write(lines)
	l.size += int64(n)
	return n, err
}

func (l *scopeLog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.closeFile()
	return nil
}

func (l *scopeLog) closeFile() {
	if l.file != nil {
		_ = l.file.Close()
		_ = l.lock.Close()
		l.file = nil
	}
}
