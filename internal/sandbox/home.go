package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// A Key names a server's home. Its parts are safe in a path.
type Key struct {
	// Entry stays the same while its config is edited. Variant stands for its program and account.
	Entry, Variant string
	// Cached named its home when homes were kept in the cache.
	Cached string
}

// homesRoot holds all homes, as v1/ENTRY/VARIANT. It is in the bridge's state directory.
func homesRoot() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "mcpbridge", "homes"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "mcpbridge", "homes"), err
}

// earlierSuffix names a link from beside a new home to the one that its entry had before. It stays until that is reported.
const earlierSuffix = ".earlier"

// Home returns the home with that key. It makes one that is missing, or moves it from the cache.
func Home(key Key) (string, error) {
	root, err := homesRoot()
	if err != nil {
		return "", err
	}
	entry := resolve(filepath.Join(root, "v1", key.Entry)).path
	if err := os.MkdirAll(entry, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(entry)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // some network file systems have no locks
	home := filepath.Join(entry, key.Variant)
	if !exists(home) {
		if err := makeHome(home, key.Cached); err != nil {
			return "", err
		}
	}
	return home, os.Chmod(home, 0o700) // the server may have changed that
}

func makeHome(home, cachedKey string) error {
	cache, err := cacheRoot()
	if err != nil {
		return err
	}
	if cached := filepath.Join(cache, cachedKey, "home"); isDir(cached) {
		if err := moveFolder(cached, home); err != nil {
			return fmt.Errorf("%w; move %s to %s yourself", err, cached, home)
		}
		_ = os.Remove(filepath.Dir(cached)) // an earlier release may still have a TMPDIR there
		return nil
	}
	if earlier := latestHome(filepath.Dir(home)); earlier != "" {
		_ = os.Symlink(earlier, home+earlierSuffix) // it may be there from an interrupted start
	}
	return os.Mkdir(home, 0o700)
}

// moveFolder leaves a whole folder in one of the two places, wherever it is interrupted.
func moveFolder(from, to string) error {
	_ = os.Chmod(from, 0o700) // the rename says if that matters
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	partial := filepath.Join(filepath.Dir(to), ".partial")
	removeFolder(partial)
	if out, err := exec.Command("cp", "-aT", from, partial).CombinedOutput(); err != nil { //nolint:noctx // it must finish
		return fmt.Errorf("copying its home: %w: %.300q", err, out)
	}
	syscall.Sync()
	if err := os.Rename(partial, to); err != nil {
		return err
	}
	removeFolder(from)
	return nil
}

// latestHome returns the home of an entry that was changed last and is not empty, or "".
func latestHome(entry string) (latest string) {
	var changed time.Time
	homes, _ := os.ReadDir(entry)
	for _, home := range homes {
		path := filepath.Join(entry, home.Name())
		content, _ := os.ReadDir(path)
		if info, err := home.Info(); err == nil && home.IsDir() && len(content) > 0 && info.ModTime().After(changed) {
			latest, changed = path, info.ModTime()
		}
	}
	return latest
}

// Notice says, once for each home, that it began empty although its entry had another. Otherwise it is "".
func (b *Box) Notice() string {
	link := b.folders.home + earlierSuffix
	earlier, err := os.Readlink(link)
	if err != nil || os.Remove(link) != nil {
		return ""
	}
	return fmt.Sprintf("it starts with an empty home, as its program, account or directory is new; "+
		"to go on with its earlier data, copy what is in %s to %s", earlier, b.folders.home)
}
