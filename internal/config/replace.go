package config

import (
	"os"
	"path/filepath"
	"time"
)

// replaceGrace is how long a file may be missing or empty while an editor or git
// replaces it. Until then that is not believed, since rules would lapse with it.
const replaceGrace = time.Second

const replacePoll = 5 * time.Millisecond

// missingOrEmpty reports whether the file at path is missing or empty.
func missingOrEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}

// justChanged reports whether the file at path may have been written or removed within the last moment.
func justChanged(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		info, err = os.Stat(filepath.Dir(linkTarget(path)))
	}
	return err == nil && time.Since(info.ModTime()).Abs() < replaceGrace
}

// linkTarget returns where a link at path points, even if nothing is there, or else path.
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}

// retryWhileReplaced repeats try until it succeeds, for as long as the file at path may be in the middle of being replaced.
func retryWhileReplaced(path string, try func() bool) bool {
	for deadline := time.Now().Add(replaceGrace); !try(); time.Sleep(replacePoll) {
		if time.Now().After(deadline) || !justChanged(path) {
			return false
		}
	}
	return true
}

// reappears waits for a file that is missing or empty, if that may be for a moment only.
func reappears(path string) bool {
	return retryWhileReplaced(path, func() bool { return !missingOrEmpty(path) })
}
