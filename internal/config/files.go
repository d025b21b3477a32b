package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// Files reads the files behind a config, and remembers how they were. The zero value is ready to use.
type Files struct {
	// expected are those that an earlier config found. One that is missing is waited for.
	expected []string

	mu      sync.Mutex
	watched atomic.Pointer[[]watchedFile]
	look    stamp.Look[string]
}

type watchedFile struct {
	path  string
	stamp stamp.Stamp
}

func (f *Files) all() []watchedFile {
	if f.watched.Load() == nil {
		return nil
	}
	return *f.watched.Load()
}

// Next returns the Files with which to read the config again.
func (f *Files) Next() *Files { return &Files{expected: f.Found()} }

// Watch has [Files.Changed] look at a file. Call it before reading, so that an edit meanwhile is seen afterwards.
func (f *Files) Watch(path string) {
	if path == "" || f.Watches(path) {
		return
	}
	seen := watchedFile{path: path, stamp: stamp.File(path)}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watched.Store(new(append(slices.Clip(f.all()), seen)))
}

// Watches reports whether the config depends on the file at path.
func (f *Files) Watches(path string) bool {
	return slices.ContainsFunc(f.all(), func(file watchedFile) bool { return file.path == path })
}

// Changed returns the path of a file that has changed since it was read, or "".
func (f *Files) Changed() string { return f.look.Take(f.firstChanged) }

func (f *Files) firstChanged() string {
	for _, file := range f.all() {
		if stamp.File(file.path) != file.stamp {
			return file.path
		}
	}
	return ""
}

// Found returns the paths of the files that were there.
func (f *Files) Found() []string {
	var paths []string
	for _, file := range f.all() {
		if file.stamp.Exists() {
			paths = append(paths, file.path)
		}
	}
	return paths
}

// expect has those files waited for, as if an earlier config had found them.
func (f *Files) expect(paths []string) { f.expected = append(f.expected, paths...) }

// present reports whether there is a file at path, which is watched from now on.
func (f *Files) present(path string) bool {
	_, _ = f.read(path, false) // for its wait
	return exists(path)
}

// read returns a file's content. One that is expected is waited for while it, or its folder, may be being replaced.
func (f *Files) read(path string, expected bool) ([]byte, error) {
	if (expected || slices.Contains(f.expected, path)) && missingOrEmpty(path) {
		folder := filepath.Dir(path)
		retryWhileReplaced(folder, func() bool { return exists(folder) })
		reappears(path)
	}
	f.Watch(path)
	return readRegular(path)
}

// config reads a config file.
func (f *Files) config(path string, own bool) (file *File, err error) {
	retryWhileReplaced(path, func() bool {
		var content []byte
		content, err = f.read(path, false)
		file, err = parseRead(path, content, err, own)
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrEmpty)
	})
	return file, err
}

// ClaudeSettings reads those of the files that say something about MCP, or cannot be read.
func (f *Files) ClaudeSettings(paths []string) (all []foreign.ClaudeSettings) {
	for _, path := range paths {
		content, err := f.read(path, false)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		file, err := parseRead(path, content, err, false)
		switch {
		case file == nil:
			all = append(all, foreign.ClaudeSettings{Path: path, Err: err})
		case bytes.Contains(bytes.ToLower(file.text), []byte("mcp")):
			all = append(all, foreign.ClaudeSettings{Path: path, Values: file.top, Err: err})
		}
	}
	return all
}

const largestFile = 64 << 20

// readRegular refuses a pipe or a device, which could be read only once, or never end.
func readRegular(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > largestFile:
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, largestFile)
	}
	return io.ReadAll(io.LimitReader(file, largestFile))
}
