package sandbox

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// folders are a server's own. Its home lasts, with the packages that it has fetched. Its temp ends with the process.
// It is given those two and not root, so it cannot put something else in their place.
type folders struct {
	root, home, temp string
}

// Root returns the folder that holds those of all confined servers.
func Root() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "mcpbridge", "sandboxes"), err
}

// Home makes and returns that of the server with that key.
func Home(key string) (string, error) {
	f, err := makeFolders(key)
	f.removeTemp()
	return f.home, err
}

const tempPrefix = "tmp-"

// makeFolders makes those of the server with that key.
func makeFolders(key string) (folders, error) {
	all, err := Root()
	if err != nil {
		return folders{}, err
	}
	root := resolve(filepath.Join(all, key)).path
	f := folders{
		root: root,
		home: filepath.Join(root, "home"),
		temp: filepath.Join(root, fmt.Sprintf("%s%d-%s", tempPrefix, os.Getpid(), rand.Text()[:6])),
	}
	for _, folder := range []string{filepath.Dir(root), root, f.home, f.temp} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return folders{}, err
		}
		_ = os.Chmod(folder, 0o700) // the server may have changed that
	}
	f.removeStaleTemps()
	return f, nil
}

// removeStaleTemps removes those of a daemon that was killed.
func (f folders) removeStaleTemps() {
	entries, _ := os.ReadDir(f.root)
	for _, entry := range entries {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), tempPrefix+"%d-", &pid)
		if err == nil && !proc.Alive(pid) {
			f.remove(entry.Name())
		}
	}
}

func (f folders) removeTemp() {
	if f.temp != "" {
		f.remove(filepath.Base(f.temp))
	}
}

// remove removes a folder in root, with any in it that the server has locked. If that fails, a later start tries.
func (f folders) remove(name string) {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return
	}
	defer root.Close()
	if root.RemoveAll(name) == nil {
		return
	}
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	_ = root.RemoveAll(name)
}

// linkIntoHome makes the paths that are in the user's home appear in the server's, where it will look for them.
func (f folders) linkIntoHome(userHome string, paths []string) {
	root, err := os.OpenRoot(f.home) // no link that the server has made leads out of this
	if err != nil {
		return
	}
	defer root.Close()
	for _, path := range paths {
		inHome, found := strings.CutPrefix(path, userHome+"/")
		if found && exists(path) {
			_ = root.MkdirAll(filepath.Dir(inHome), 0o700)
			_ = root.Symlink(path, inHome) // it may be there from an earlier start
		}
	}
}
