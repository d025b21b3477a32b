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

// folders are a server's own. Its home lasts, and its temp ends with the process.
// It is not given the folders above them, so it cannot put something else in their place.
type folders struct {
	home, temp string
	// all hold those of every server.
	all []string
}

// cacheRoot holds all temps, and the homes of earlier releases that have not been moved yet.
func cacheRoot() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "mcpbridge", "sandboxes"), err
}

// makeFolders makes those of the server with that key.
func makeFolders(key Key) (folders, error) {
	home, err := Home(key)
	if err != nil {
		return folders{}, err
	}
	homes, _ := homesRoot() // Home has had it
	cache, err := cacheRoot()
	if err != nil {
		return folders{}, err
	}
	removeStaleTemps(cache)
	// The name is short, as the paths of the sockets in it have to be.
	temp := filepath.Join(resolve(cache).path, fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:6]))
	return folders{home: home, temp: temp, all: []string{homes, cache}}, os.MkdirAll(temp, 0o700)
}

// removeStaleTemps removes those of a daemon that was killed.
func removeStaleTemps(cache string) {
	entries, _ := os.ReadDir(cache)
	for _, entry := range entries {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), "%d-", &pid)
		if err == nil && !proc.Alive(pid) {
			removeFolder(filepath.Join(cache, entry.Name()))
		}
	}
}

func (f folders) removeTemp() {
	if f.temp != "" {
		removeFolder(f.temp)
	}
}

// removeFolder also removes the folders in it that the server has locked. If that fails, a later start tries.
func removeFolder(folder string) {
	name := filepath.Base(folder)
	root, err := os.OpenRoot(filepath.Dir(folder))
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
