package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// Results keeps long results, and clears them by age and total size. It
// implements [tool.ResultStore].
type Results struct {
	dir string

	mu       sync.Mutex
	age      time.Duration
	capacity int64
	total    int64 // as of the last clearing, and since
	cleared  time.Time
}

const (
	defaultResultsAge   = 7 * 24 * time.Hour
	defaultResultsBytes = 1 << 30
)

// Results returns the long results.
func (d Dir) Results() *Results {
	return &Results{dir: d.Path("results"), age: defaultResultsAge, capacity: defaultResultsBytes}
}

// Limit sets how long and how many bytes are kept, by default 7 days and 1 GiB, and clears the excess.
func (r *Results) Limit(age time.Duration, capacity int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.age = cmp.Or(age, defaultResultsAge)
	r.capacity = cmp.Or(int64(capacity), defaultResultsBytes)
	r.clear("")
}

// Put stores content under id.
func (r *Results) Put(id string, content io.Reader) error {
	path := filepath.Join(r.dir, filepath.Base(id))
	if err := makeParent(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return unwritable(err)
	}
	size, err := io.Copy(file, content)
	closeErr := file.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		_ = os.Remove(path)
		return unwritable(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total += size
	if r.total > r.capacity || time.Since(r.cleared) > min(r.age, time.Hour) {
		r.clear(id)
	}
	return nil
}

// Open returns the content stored under id.
func (r *Results) Open(id string) (io.ReadSeekCloser, error) {
	return os.OpenInRoot(r.dir, id)
}

// Remove deletes a result. One that is not there is no error.
func (r *Results) Remove(id string) error {
	err := os.Remove(filepath.Join(r.dir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// removeNamedIn removes the results that stand shortened in a conversation's file.
// It searches the text, so that it also serves a file that is damaged.
func (r *Results) removeNamedIn(conversation []byte) error {
	note := regexp.MustCompile(`\[Shortened: [^\]]* id \\"([A-Z2-7]{26})\\"`)
	for _, match := range note.FindAllSubmatch(conversation, -1) {
		if err := r.Remove(string(match[1])); err != nil {
			return fmt.Errorf("%w; the conversation is kept until its long results can be removed too", err)
		}
	}
	return nil
}

// clear removes the oldest results, but never keep. It leaves a tenth of the
// capacity free, so that a full store is not scanned on every Put.
func (r *Results) clear(keep string) {
	r.total = 0
	r.cleared = time.Now()
	full := false
	for _, file := range newestFirst(r.dir, "") {
		full = full || r.total+file.Size() > r.capacity-r.capacity/10
		if file.Name() != keep && (full || time.Since(file.ModTime()) > r.age) {
			_ = os.Remove(filepath.Join(r.dir, file.Name())) // another daemon may have been first
		} else {
			r.total += file.Size()
		}
	}
}
