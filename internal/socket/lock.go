package socket

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

const lockSuffix = ".lock"

// A lock is the right to a socket's path. Its file is there while it is held, and names its holder.
// Only the holder deletes the file, and a lock on a deleted file counts for nothing.
type lock struct{ file *flock.Flock }

func lockOf(socket string) lock { return lock{flock.New(socket + lockSuffix)} }

// take fails with [ErrTaken] if another has the lock.
func (l lock) take() error {
	const tries = 10 // its last holder may delete the file after we have opened it
	for range tries {
		locked, err := store.TakeLock(l.file)
		if err != nil {
			return err
		}
		if !locked {
			break
		}
		if l.held() {
			_ = os.WriteFile(l.file.Path(), []byte(proc.Own().String()), 0o600) // Holder can mostly do without
			return nil
		}
		_ = l.file.Close()
	}
	return ErrTaken
}

// held reports whether we have locked the file that is at the path now.
func (l lock) held() bool {
	if !l.file.Locked() {
		return false
	}
	ours, err := l.file.Stat()
	if err != nil {
		return false
	}
	there, err := os.Stat(l.file.Path())
	return err == nil && os.SameFile(ours, there)
}

func (l lock) release() {
	if l.held() {
		_ = os.Remove(l.file.Path())
	}
	_ = l.file.Close()
}

// Held reports whether a daemon holds the lock of the socket at path.
func Held(path string) bool { return store.Locked(path + lockSuffix) }

// Holder returns the daemon that has the socket at path. It needs no answer from it.
func Holder(path string) proc.Process {
	if conn, err := dial(path); err == nil {
		defer conn.Close()
		return proc.Find(peerOf(conn).pid)
	}
	name, _ := os.ReadFile(path + lockSuffix) // a daemon that is ending does not listen any more
	return proc.Parse(string(name))
}

// RemoveAbandoned removes from dir the sockets and locks that killed daemons have left.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock || !strings.HasSuffix(name, ".sock") {
			continue
		}
		path := filepath.Join(dir, name)
		l := lockOf(path)
		if _, err := l.file.TryLock(); err == nil && l.held() {
			_ = removeDead(path)
		}
		l.release()
	}
}

// removeDead frees path for the holder of its lock, unless something else than a dead socket is there.
func removeDead(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("something that is not a socket is there")
	}
	if conn, err := dial(path); err == nil {
		_ = conn.Close()
		return ErrTaken
	}
	_ = os.Remove(path) // binding reports the trouble
	return nil
}
