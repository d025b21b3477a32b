package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/mcpbridge/mcpbridge/internal/proc"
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
		if before[i], err = os.Stat(path); err != nil {
			return nil, err
		}
	}
	go func() {
		defer close(replaced)
		for awaitChange(watcher, paths) {
			for i, path := range paths {
				if now, err := os.Stat(path); err != nil || !os.SameFile(now, before[i]) {
					replaced <- path
					return
				}
			}
		}
	}()
	return replaced, nil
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
			if !open || slices.ContainsFunc(paths, func(path string) bool { return within(path, filepath.Clean(event.Name)) }) {
				return open
			}
		}
	}
}

func killIfReplaced(child *proc.Child, replaced <-chan string, breached func(error)) {
	if path, happened := <-replaced; happened {
		breached(fmt.Errorf("it was stopped, since %s was replaced and its sandbox has to be made anew", path))
		_ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL)
	}
}
