package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// A mount covers the file that was there at the start. When an editor replaces that
// file from outside, the new one lies open. So the server is killed, and covered anew at its next start.

// watchHoles returns a channel that gets the first hole to be replaced, and is closed when ctx ends.
func watchHoles(ctx context.Context, holes []hole) (<-chan hole, error) {
	replaced := make(chan hole, 1)
	if len(holes) == 0 {
		close(replaced)
		return replaced, nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be watched: %w", holes[0].rule, err)
	}
	context.AfterFunc(ctx, func() { _ = watcher.Close() })
	before := make([]os.FileInfo, len(holes))
	for i, h := range holes {
		err := watchAbove(watcher, h.Path)
		if err == nil {
			before[i], err = os.Stat(h.Path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be watched: %w", h.rule, err)
		}
	}
	go func() {
		defer close(replaced)
		for awaitChange(watcher, holes) {
			for i, h := range holes {
				if now, err := os.Stat(h.Path); err != nil || !os.SameFile(now, before[i]) {
					replaced <- h
					return
				}
			}
		}
	}()
	return replaced, nil
}

// watchAbove watches the folders on the way to path. Of those further up, only the ones that can be read.
func watchAbove(watcher *fsnotify.Watcher, path string) error {
	folder := filepath.Dir(path)
	err := watcher.Add(folder)
	for folder != "/" {
		folder = filepath.Dir(folder)
		_ = watcher.Add(folder)
	}
	return err
}

// awaitChange reports whether a hole may have been replaced. It is false once the watcher is closed.
func awaitChange(watcher *fsnotify.Watcher, holes []hole) bool {
	for {
		select {
		case _, open := <-watcher.Errors: // events were lost
			return open
		case event, open := <-watcher.Events:
			if !open || slices.ContainsFunc(holes, func(h hole) bool { return within(h.Path, filepath.Clean(event.Name)) }) {
				return open
			}
		}
	}
}

func killIfReplaced(child *proc.Child, replaced <-chan hole, breached func(error)) {
	if h, happened := <-replaced; happened {
		breached(fmt.Errorf("it was stopped, since %s was replaced and its sandbox has to cover the new one", h.Path))
		_ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL)
	}
}
