package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// oldRoot is where the machine's files are until they are let go of.
const oldRoot = "/.old"

// changeRoot leaves the process a tree with only its grants in it. It may then list the
// folders above those, as some servers need to, and cannot change the mode or the times of other files.
func changeRoot(o *order) error {
	if slices.ContainsFunc(o.Layout.Grants, func(g grant) bool { return g.Path == "/" }) {
		return nil
	}
	links := map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	}
	for _, link := range o.Layout.Links {
		links[link], _ = os.Readlink(link)
	}
	trees, err := copyGrants(append([]grant{{Path: "/proc", Access: mayList}}, o.Layout.Grants...))
	if err != nil {
		return err
	}
	if err := enterEmptyRoot(o.Temp); err != nil {
		return err
	}
	// These come first, since a grant may bring the real ones.
	_ = os.MkdirAll(o.Dir, 0o755)
	for link, target := range links {
		_ = os.MkdirAll(filepath.Dir(link), 0o755)
		_ = os.Symlink(target, link) // without it, the program says what it cannot find
	}
	if err := mountTrees(trees); err != nil {
		return err
	}
	o.Layout.Grants = append(o.Layout.Grants, grant{Path: "/", Access: mayList})
	return makeReadOnly("/")
}

// enterEmptyRoot needs a folder to borrow.
func enterEmptyRoot(folder string) error {
	if err := unix.Mount("sandbox", folder, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	if err := os.Mkdir(folder+oldRoot, 0o700); err != nil {
		return err
	}
	if err := unix.PivotRoot(folder, folder+oldRoot); err != nil {
		return err
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if err := unix.Unmount(oldRoot, unix.MNT_DETACH); err != nil {
		return err
	}
	return os.Remove(oldRoot)
}

func makeReadOnly(mount string) error {
	return unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// coverHoles mounts over each hole. Once Landlock is in force, the process cannot take a mount away.
func coverHoles(l layout) error {
	for _, folder := range l.Pins {
		if err := bind(folder, folder, 0); err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	var hidden []string
	for _, h := range l.Holes {
		if withinAny(h.Path, hidden) && !exists(h.Path) {
			continue
		}
		if err := cover(h, l.Grants); err != nil {
			return fmt.Errorf("%s: %w", h.Path, err)
		}
		if h.Hidden {
			hidden = append(hidden, h.Path)
		}
	}
	return nil
}

func cover(h hole, grants []grant) error {
	switch {
	case !h.Hidden:
		return bind(h.Path, h.Path, unix.MOUNT_ATTR_RDONLY)
	case isDir(h.Path):
		return hideFolder(h.Path, grants)
	}
	// With NODEV, to open it is an error, and does not give an empty file.
	return bind(os.DevNull, h.Path, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
}

// hideFolder puts a folder that cannot be listed in place of one. Only paths with a grant of their own are in it.
func hideFolder(folder string, grants []grant) error {
	outside := func(g grant) bool { return g.Path == folder || !within(g.Path, folder) }
	trees, err := copyGrants(slices.DeleteFunc(slices.Clone(grants), outside))
	if err != nil {
		return err
	}
	target, err := openExactly(folder)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if err := unix.Mount("sandbox", fmt.Sprint("/proc/self/fd/", target), "tmpfs", 0, "mode=0700"); err != nil {
		return err
	}
	if err := mountTrees(trees); err != nil {
		return err
	}
	if err := unix.Chmod(folder, 0o100); err != nil {
		return err
	}
	return makeReadOnly(folder)
}
