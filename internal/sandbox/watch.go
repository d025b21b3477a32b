package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// A mount stays with the file that was there at the start. When an editor replaces that file from outside, a
// denied one lies open and an allowed one goes stale. So the server is killed, and gets new mounts at its next start.

// watchPaths returns a channel that gets the first path to be replaced, and is closed when ctx ends.
func watchPaths(ctx context.Context, paths []string) (<-chan string, error) {
	replaced := make(chan string, 1)
	if len(paths) == 0 {
		close(replaced)
		return replaced, nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("its paths cannot be watched: %w; raise fs.inotify.max_user_instances", err)
	}
	context.AfterFunc(ctx, func() { _ = watcher.Close() })
	before := make([]os.FileInfo, len(paths))
	for i, path := range paths {
		watchAbove(watcher, path)
		before[i], _ = os.Stat(path) // nil for one that is missing
	}
	go func() {
		defer close(replaced)
		for awaitChange(watcher, paths) {
			for i, path := range paths {
				if isReplaced(path, before[i]) {
					replaced <- path
					return
				}
			}
		}
	}()
	return replaced, nil
}

// isReplaced takes a path that was missing to be replaced only by a folder. Landlock keeps a new file shut.
func isReplaced(path string, before os.FileInfo) bool {
	if before == nil {
		return isDir(path)
	}
	now, err := os.Stat(path)
	return err != nil || !os.SameFile(now, before)
}

// watchAbove watches those folders on the way to path that can be read.
func watchAbove(watcher *fsnotify.Watcher, path string) {
	for path != "/" {
		path = filepath.Dir(path)
		_ = watcher.Add(path) // the look at intervals makes up for one that fails
	}
}

// awaitChange reports whether a path may have been replaced. It is false once the watcher is closed.
func awaitChange(watcher *fsnotify.Watcher, paths []string) bool {
	atLatest := time.After(2 * time.Second)
	for {
		select {
		case <-atLatest:
			return true
		case _, open := <-watcher.Errors: // events were lost
			return open
		case event, open := <-watcher.Events:
			concerns := func(path string) bool { return within(path, filepath.Clean(event.Name)) }
			if !open || slices.ContainsFunc(paths, concerns) {
				return open
			}
		}
	}
}
