package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// openExactly opens a path of a layout. A link on its way was put there after the planning, and is an error.
func openExactly(path string) (int, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, how)
	if errors.Is(err, unix.ELOOP) {
		return fd, errors.New("it has become a link, or is one that leads in a circle")
	}
	return fd, err
}

// outOfReach reports whether err says that there is nothing to grant.
func outOfReach(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

func isFolder(fd int) bool {
	var info unix.Stat_t
	return unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR
}

// A tree is a copy of a path with the mounts below it, which is not mounted anywhere yet.
type tree struct {
	path string
	fd   int
}

func copyTree(path string, attributes uint64) (tree, error) {
	source, err := openExactly(path)
	if err != nil {
		return tree{}, err
	}
	defer unix.Close(source)
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	fd, err := unix.OpenTree(source, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return tree{}, err
	}
	return tree{path: path, fd: fd}, unix.MountSetattr(fd, "", whole, &unix.MountAttr{Attr_set: attributes})
}

// mountOn uses the tree up.
func (t tree) mountOn(path string) error {
	defer unix.Close(t.fd)
	target, err := openExactly(path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(t.fd, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func bind(source, target string, attributes uint64) error {
	t, err := copyTree(source, attributes)
	if err != nil {
		return err
	}
	return t.mountOn(target)
}

// copyGrants copies each grant that does not come with one above it, the outermost first.
func copyGrants(grants []grant) ([]tree, error) {
	slices.SortFunc(grants, func(a, b grant) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Access, a.Access))
	})
	var trees []tree
	var readable, writable []string
	for _, g := range grants {
		if withinAny(g.Path, writable) || g.Access != mayWrite && withinAny(g.Path, readable) {
			continue
		}
		var attributes uint64 = unix.MOUNT_ATTR_RDONLY
		if g.Access == mayWrite {
			attributes = 0
		}
		t, err := copyTree(g.Path, attributes)
		switch {
		case outOfReach(err):
			continue
		case err != nil:
			return nil, fmt.Errorf("%s: %w", g.Path, err)
		case g.Access == mayWrite:
			writable = append(writable, g.Path)
		default:
			readable = append(readable, g.Path)
		}
		trees = append(trees, t)
	}
	return trees, nil
}

// mountTrees puts trees back at their paths, in a folder that has been emptied since they were copied.
func mountTrees(trees []tree) error {
	for _, t := range trees {
		err := makePlace(t.path, isFolder(t.fd))
		if err == nil {
			err = t.mountOn(t.path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.path, err)
		}
	}
	return nil
}

// makePlace makes something to mount on.
func makePlace(path string, folder bool) error {
	if exists(path) {
		return nil
	}
	if folder {
		return os.MkdirAll(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}
