package store

import (
	"io"
	"os"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A LogFile is a rotated file of lines that is written off the caller's path.
// A full disk costs the lines of that time and nothing else.
type LogFile struct {
	queue *wire.Writer
	disk  *disk
}

type disk struct {
	path string
	file io.WriteCloser
	lock *flock.Flock

	mu   sync.Mutex
	torn bool // the file may end inside a line
	err  error
}

// newLogFile returns the log that file writes to path.
func newLogFile(path string, file io.WriteCloser) *LogFile {
	d := &disk{path: path, file: file, err: makeParent(path)}
	if file, err := os.Open(path); err == nil {
		last := []byte{'\n'}
		if info, err := file.Stat(); err == nil && info.Size() > 0 {
			_, _ = file.ReadAt(last, info.Size()-1)
		}
		d.torn = last[0] != '\n'
		_ = file.Close()
	}
	return &LogFile{wire.NewWriter(d), d}
}

// openSharedLog takes the first numbered file in dir that no other process has.
func (d Dir) openSharedLog(dir string, megabytes, backups int) *LogFile {
	for slot := 0; ; slot++ {
		path := d.Path(dir, strconv.Itoa(slot)+journalSuffix)
		lock := flock.New(path + ".lock")
		_ = makeParent(path) // the log reports it
		if locked, err := lock.TryLock(); locked || err != nil {
			log := newLogFile(path, &lumberjack.Logger{Filename: path, MaxSize: megabytes, MaxBackups: backups})
			log.disk.lock = lock
			return log
		}
	}
}

func (d *disk) Write(lines []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err != nil { // lumberjack would make the folder readable by all
		d.err = makeParent(d.path)
		if d.err != nil {
			return len(lines), nil
		}
	}
	if d.torn {
		_, _ = d.file.Write([]byte{'\n'})
	}
	_, err := d.file.Write(lines)
	d.torn = err != nil
	d.err = unwritable(err)
	return len(lines), nil
}

func (l *LogFile) Write(line []byte) (int, error) {
	_, _ = l.queue.Write(line)
	return len(line), l.queue.Wait(512 << 10)
}

// Err returns the failure of the last write, if it failed.
func (l *LogFile) Err() error {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	return l.disk.err
}

// Close writes what is left.
func (l *LogFile) Close() {
	_ = l.queue.Wait(0)
	_ = l.disk.file.Close()
	if l.disk.lock != nil {
		_ = l.disk.lock.Close()
	}
}
