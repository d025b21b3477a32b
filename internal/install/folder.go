package install

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A folder is one installation, or a copy of the files that a server has made in one.
type folder struct {
	path string
	// within is a confined server's home, out of which no link is followed. It is "" for any other.
	within string
}

func (in *Installer) folder(path string) folder { return folder{path: path, within: in.Home} }

func (f folder) open() (*os.Root, error) {
	if f.within == "" {
		return os.OpenRoot(f.path)
	}
	return inRoot(f.within, f.path, (*os.Root).OpenRoot)
}

func (f folder) remove() error {
	_, err := inRoot(cmp.Or(f.within, filepath.Dir(f.path)), f.path, func(root *os.Root, name string) (any, error) {
		return nil, root.RemoveAll(name)
	})
	return err
}

func inRoot[T any](base, path string, do func(*os.Root, string) (T, error)) (result T, err error) {
	root, err := os.OpenRoot(base)
	if err != nil {
		return result, err
	}
	defer root.Close()
	name, inside := strings.CutPrefix(path, base+"/")
	if !inside {
		return result, fs.ErrNotExist
	}
	return do(root, name)
}

// lastWritten are the files with which npm and uv end an installation. A later file is the server's.
var lastWritten = []string{"package-lock.json", "node_modules/.package-lock.json", "lib/*/site-packages/*.dist-info/RECORD"}

// finishedAt is zero for an installation that was not finished.
func finishedAt(root *os.Root) (last time.Time) {
	for _, pattern := range lastWritten {
		names, _ := fs.Glob(root.FS(), pattern) // the patterns are ours
		for _, name := range names {
			if info, err := root.Lstat(name); err == nil && info.ModTime().After(last) {
				last = info.ModTime()
			}
		}
	}
	return last
}

// A survey is what a folder holds.
type survey struct {
	finished bool
	code     int  // files
	compiled bool // it has a module that was built for one version of Node
	// changing says that a package in it is later than its end, so npm was cut off in an update.
	changing bool
	// made are the files that the server has made or changed, and latest is when it last did so.
	made   []string
	latest time.Time
}

var (
	codeEndings = strings.Fields(".js .mjs .cjs .node .py .so")
	// notData are rewritten by launchers and runtimes.
	notData = strings.Fields("package.json concurrency.lock __pycache__ .cache .bin")
)

// survey finds nothing in a folder that is not there.
func (f folder) survey() (s survey, err error) {
	root, err := f.open()
	if f.path == "" || errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	defer root.Close()
	end := finishedAt(root)
	s.finished = !end.IsZero()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if slices.Contains(codeEndings, filepath.Ext(name)) {
			s.code++
			s.compiled = s.compiled || filepath.Ext(name) == ".node" && strings.Contains(name, "/build/Release/")
			return nil
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) { // it may be a running server's temporary file
			return nil
		}
		if err != nil || !info.ModTime().After(end) {
			return err
		}
		s.changing = s.changing || strings.HasSuffix(name, "/package.json")
		if !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(notData, part) }) {
			s.made = append(s.made, name)
			s.latest = slices.MaxFunc([]time.Time{s.latest, info.ModTime()}, time.Time.Compare)
		}
		return nil
	})
	return s, err
}

func (f folder) isUnused() bool {
	found, err := f.survey()
	return f.path != "" && err == nil && found.made == nil
}

// copyTo copies files so that they count as the server's in their new place. It first removes those of stale.
func (f folder) copyTo(to folder, names, stale []string) error {
	if names == nil {
		return nil
	}
	source, err := f.open()
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.open()
	if err != nil {
		return err
	}
	defer target.Close()
	for _, name := range stale {
		if err := target.Remove(name); err != nil {
			return err
		}
	}
	changed := slices.MaxFunc([]time.Time{time.Now(), finishedAt(target).Add(time.Second)}, time.Time.Compare)
	for _, name := range names {
		placed := placeIn(target, name)
		if err := copyFile(source, name, target, placed); err != nil {
			return err
		}
		if err := target.Chtimes(placed, changed, changed); err != nil {
			return err
		}
	}
	return nil
}

// placeIn gives a file's name in an installation that may be for another version of Python.
func placeIn(target *os.Root, name string) string {
	libraries, _ := fs.Glob(target.FS(), "lib/python*")
	if parts := strings.SplitN(name, "/", 3); len(libraries) == 1 && len(parts) == 3 && parts[0] == "lib" {
		return libraries[0] + "/" + parts[2]
	}
	return name
}

// copyFile replaces its target, which may be a hard link into uv's cache.
func copyFile(source *os.Root, name string, target *os.Root, placed string) error {
	in, err := source.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := target.MkdirAll(filepath.Dir(placed), 0o700); err != nil {
		return err
	}
	_ = target.Remove(placed) // the next step says why it is still there
	out, err := target.OpenFile(placed, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Sync(), out.Close())
}
