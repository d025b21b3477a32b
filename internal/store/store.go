// Package store keeps the user's state on disk, for the owner's eyes only.
// Several daemons and commands may use it at once. Each format carries a version.
package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const version = 1

// versionOf returns the version of the format that holds a T.
func versionOf[T any]() int {
	if own, ok := any(new(T)).(interface{ formatVersion() int }); ok {
		return own.formatVersion()
	}
	return version
}

// A Dir is the state directory. It is created on the first write.
type Dir string

// Default returns $XDG_STATE_HOME/mcpbridge.
func Default() Dir {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(cmp.Or(os.Getenv("HOME"), "/nonexistent"), ".local", "state")
	}
	return Dir(filepath.Join(base, "mcpbridge"))
}

// Path returns the path of a file in the directory.
func (d Dir) Path(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

func makeParent(path string) error { return unwritable(os.MkdirAll(filepath.Dir(path), 0o700)) }

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; free some space, or set XDG_STATE_HOME to a folder that can be written", err)
}

func newer(path string, found int) error {
	return fmt.Errorf("%s has format version %d, which this mcpbridge does not read; upgrade it", path, found)
}

// Digest returns a name for data that is safe in a path.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

type document[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// load returns the zero value for a file that does not exist.
func load[T any](path string) (T, error) {
	var doc document[T]
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return doc.Data, nil
	}
	if err != nil {
		return doc.Data, err
	}
	if rawjson.Check(data) == nil && rawjson.Int(data, "version") > versionOf[T]() {
		return doc.Data, newer(path, rawjson.Int(data, "version"))
	}
	if err := rawjson.Unmarshal(data, &doc); err != nil {
		return doc.Data, fmt.Errorf("%s is damaged (%w); move it away to start afresh", path, err)
	}
	return doc.Data, nil
}

// lock waits until no other process is changing the file at path.
func lock(path string) (*flock.Flock, error) {
	if err := makeParent(path); err != nil {
		return nil, err
	}
	held := flock.New(path + ".lock")
	return held, unwritable(held.Lock())
}

// update replaces a file in one step, under a lock that other processes respect.
func update[T any](path string, change func(*T) error) error {
	held, err := lock(path)
	if err != nil {
		return err
	}
	defer held.Close()
	value, err := load[T](path)
	if err == nil {
		err = change(&value)
	}
	if err != nil {
		return err
	}
	return save(path, value)
}

// updateMap is update for a file that holds a map.
func updateMap[M ~map[string]V, V any](path string, change func(M)) error {
	return update(path, func(all *M) error {
		if *all == nil {
			*all = make(M)
		}
		change(*all)
		return nil
	})
}

// save replaces a file in one step.
func save[T any](path string, value T) error {
	data := rawjson.Marshal(document[T]{Version: versionOf[T](), Data: value})
	return unwritable(renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))))
}

// wholeLines leaves out a last line that has no end. That is a write that has not finished, and so does not count.
func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

func newestFirst(dir, suffix string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), strings.Compare(b.Name(), a.Name()))
	})
	return files
}
