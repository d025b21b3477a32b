// Package store keeps the user's state on disk, for the owner's eyes only.
// Several daemons and commands may use it at once. Each format carries a version.
package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const version = 1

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
	return fmt.Errorf("%s has format version %d, and this mcpbridge reads version %d; upgrade it", path, found, version)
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
	} else if err != nil {
		return doc.Data, err
	}
	if rawjson.Check(data) == nil && rawjson.Int(data, "version") > version {
		return doc.Data, newer(path, rawjson.Int(data, "version"))
	}
	if err := rawjson.Unmarshal(data, &doc); err != nil {
		return doc.Data, fmt.Errorf("%s is damaged (%w); move it away to start afresh", path, err)
	}
	return doc.Data, nil
}

// update replaces a file in one step, under a lock that other processes respect.
func update[T any](path string, change func(*T) error) error {
	if err := makeParent(path); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return unwritable(err)
	}
	defer lock.Close()
	value, err := load[T](path)
	if err == nil {
		err = change(&value)
	}
	if err != nil {
		return err
	}
	return save(path, value)
}

// save replaces a file in one step.
func save[T any](path string, value T) error {
	data := rawjson.Marshal(document[T]{Version: version, Data: value})
	return unwritable(renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))))
}
