package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// Results keeps one owner's long results, and clears them by age and total size. It implements [tool.ResultStore].
//
// The user's own are in the top folder, with those of releases that knew no owners. Each other
// owner has a folder in that. An id cannot be guessed, so whoever has one may open any owner's.
type Results struct {
	top, dir string

	mu       sync.Mutex
	age      time.Duration
	capacity int64
	total    int64 // as of the last clearing, and since
	cleared  time.Time
}

const (
	defaultResultsAge   = 7 * 24 * time.Hour
	defaultResultsBytes = 1 << 30
	// unknownAge is the age for [Dir.ExpireResults] where none is noted. An earlier release's may have been long.
	unknownAge = 30 * 24 * time.Hour
	// ageFile notes the age of a folder's results, unless that is the default.
	ageFile = ".age"
)

// Results returns the long results of the user's own config.
func (d Dir) Results() *Results {
	top := d.Path("results")
	return &Results{top: top, dir: top, age: defaultResultsAge, capacity: defaultResultsBytes}
}

// ResultsOf returns the long results of another config file, such as a project's.
func (d Dir) ResultsOf(configFile string) *Results {
	r := d.Results()
	r.dir = filepath.Join(r.top, Digest([]byte(configFile))[:16])
	return r
}

// ExpireResults clears every owner's results by that owner's age, and removes the folders that have fallen out of use.
func (d Dir) ExpireResults() {
	user := d.Results()
	for _, folder := range user.folders() {
		info, err := os.Stat(folder)
		if err != nil {
			continue
		}
		noted, _ := os.ReadFile(filepath.Join(folder, ageFile))
		age, _ := time.ParseDuration(string(noted))
		r := &Results{dir: folder, age: cmp.Or(age, unknownAge), capacity: math.MaxInt64}
		r.clear("")
		if folder != user.dir && r.total == 0 && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, ageFile))
			_ = os.Remove(folder) // it fails if a result has just come
		}
	}
}

// Limit sets how long and how many bytes are kept, by default 7 days and 1 GiB, and clears the excess.
func (r *Results) Limit(age time.Duration, capacity int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.age = cmp.Or(age, defaultResultsAge)
	r.capacity = cmp.Or(int64(capacity), defaultResultsBytes)
	r.clear("")
	r.noteAge()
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
	r.noteAge()
	r.total += size
	if r.total > r.capacity || time.Since(r.cleared) > min(r.age, time.Hour) {
		r.clear(id)
	}
	return nil
}

// noteAge leaves word for the time when the owner is not there to say. The caller holds mu.
func (r *Results) noteAge() {
	path := filepath.Join(r.dir, ageFile)
	if r.age == defaultResultsAge {
		_ = os.Remove(path)
	} else {
		_ = os.WriteFile(path, []byte(r.age.String()), 0o600) // without a folder, there is nothing to expire
	}
}

// folders returns those of all owners.
func (r *Results) folders() []string {
	folders := []string{r.top}
	entries, _ := os.ReadDir(r.top)
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(r.top, entry.Name()))
		}
	}
	return folders
}

// folderOf returns the folder that has a result, or else the owner's.
func (r *Results) folderOf(id string) string {
	has := func(folder string) bool { return stamp.File(filepath.Join(folder, id)).Exists() }
	if has(r.dir) {
		return r.dir
	}
	for _, folder := range r.folders() {
		if has(folder) {
			return folder
		}
	}
	return r.dir
}

// Open returns the content stored under id.
func (r *Results) Open(id string) (io.ReadSeekCloser, error) {
	return os.OpenInRoot(r.folderOf(id), id)
}

// Remove deletes a result. One that is not there is no error.
func (r *Results) Remove(id string) error {
	err := os.Remove(filepath.Join(r.folderOf(id), id))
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
		if file.IsDir() || file.Name() == ageFile {
			continue
		}
		full = full || r.total+file.Size() > r.capacity-r.capacity/10
		if file.Name() != keep && (full || time.Since(file.ModTime()) > r.age) {
			_ = os.Remove(filepath.Join(r.dir, file.Name())) // another daemon may have been first
		} else {
			r.total += file.Size()
		}
	}
}
