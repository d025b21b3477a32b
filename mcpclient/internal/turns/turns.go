// Package turns lets copies of one program write one at a time, also across processes.
//
// [Keys] says which copies belong together. Each opens the [Line] of each key in a [Table], and takes a [Turn] for
// each write. A turn is a lease in a small file, which is locked only for the moment of a change. So a holder that is
// slow, suspended or killed holds up the others for [Longest], after which they go on taking turns among themselves.
package turns

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Longest is the time for which one write holds up other copies.
const Longest = 5 * time.Second

// A Table has the lines of one pool. Without a folder that can be written, they hold within that pool only.
type Table struct {
	folder string

	mu    sync.Mutex
	lines map[string]*Line
}

// NewTable returns a Table whose lines are those of every other with that folder.
func NewTable(folder string) *Table {
	return &Table{folder: folder, lines: make(map[string]*Line)}
}

// A Line is the copies that have one key.
type Line struct {
	table *Table
	key   string
	users int // those who have it open, wait in it or have a turn; guarded by table.mu

	mu   sync.Mutex
	file sharedRecord
}

// Open returns the line of one of the [Keys], which must be closed. It touches no file.
func (t *Table) Open(key string) *Line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines[key] == nil {
		t.lines[key] = &Line{table: t, key: key, file: sharedRecord{folder: t.folder, name: key}}
	}
	t.lines[key].users++
	return t.lines[key]
}

// Close undoes one [Table.Open]. The last to leave a line removes the files that no one needs.
func (l *Line) Close() {
	l.table.mu.Lock()
	l.users--
	last := l.users == 0
	if last {
		delete(l.table.lines, l.key)
	}
	l.table.mu.Unlock()
	if last && l.file.close() {
		sweep(l.table.folder)
	}
}

// A Turn is the right to write.
type Turn struct {
	// Overlaps is set if a write of another copy has had its time, and may still be running.
	Overlaps bool

	line  *Line
	id    int64
	ended sync.Once
}

// Take waits for a turn, which must be ended. The one who has waited longest goes first.
// It calls waiting every few milliseconds for as long as it has to wait, and gives up if that fails.
func (l *Line) Take(ctx context.Context, waiting func() error) (*Turn, error) {
	const shortestPause, longestPause = 500 * time.Microsecond, 10 * time.Millisecond
	l = l.table.Open(l.key) // a turn may outlast the copy that took it
	turn := &Turn{line: l, id: rand.Int64() | 1}
	arrived := time.Now()
	for lastRead := arrived; ; {
		taken := false
		if l.update(func(r *record) { taken, turn.Overlaps = r.claim(turn.id, arrived) }) {
			lastRead = time.Now()
		} else if time.Since(lastRead) >= Longest { // a process was suspended in the middle of a change
			taken, turn.Overlaps = true, true
		}
		if taken {
			return turn, nil
		}
		if err := cmp.Or(context.Cause(ctx), waiting()); err != nil {
			l.Close()
			return nil, err
		}
		time.Sleep(min(shortestPause+time.Since(arrived)/20, longestPause))
	}
}

// End lets the next one write. It may be called again.
func (t *Turn) End() { t.ended.Do(t.release) }

func (t *Turn) release() {
	const tries, pause = 200, 500 * time.Microsecond
	defer t.line.Close()
	for range tries { // failing that, the lease runs out
		if t.line.update(func(r *record) { r.release(t.id) }) {
			return
		}
		time.Sleep(pause)
	}
}

func (l *Line) update(change func(*record)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.update(change)
}
