package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// oldRoot is where the machine's files are while the new root is being filled.
const oldRoot = "/.old"

// changeRoot leaves the process a tree with only its grants in it. It may then list the
// folders above those, as some servers need to, and cannot change the mode or the times of other files.
func changeRoot(o *order) error {
	if slices.ContainsFunc(o.Grants, func(g grant) bool { return g.Path == "/" }) {
		return nil
	}
	links := map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	}
	for _, link := range o.Links {
		links[link], _ = os.Readlink(link)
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
	if err := bindGrants(append([]grant{{Path: "/proc", Access: mayList}}, o.Grants...)); err != nil {
		return err
	}
	o.Grants = append(o.Grants, grant{Path: "/", Access: mayList})
	return errors.Join(unix.Unmount(oldRoot, unix.MNT_DETACH), os.Remove(oldRoot), restrictMount("/", 0, 0))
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
	return os.Chdir("/")
}

// bindGrants brings in each grant that does not come with one above it.
func bindGrants(grants []grant) error {
	slices.SortFunc(grants, func(a, b grant) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Access, a.Access)) })
	var readable, writable []string
	for _, g := range grants {
		source := oldRoot + g.Path
		if withinAny(g.Path, writable) || g.Access != mayWrite && withinAny(g.Path, readable) || !exists(source) {
			continue
		}
		err := makePlace(g.Path, isDir(source))
		if err == nil {
			err = bind(source, g.Path)
		}
		if err == nil && g.Access != mayWrite {
			err = restrictMount(g.Path, unix.AT_RECURSIVE, 0)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", g.Path, err)
		}
		if g.Access == mayWrite {
			writable = append(writable, g.Path)
		} else if isDir(source) {
			readable = append(readable, g.Path)
		}
	}
	return nil
}

// coverHoles mounts over each hole. Once Landlock is in force, the process cannot take a mount away.
func coverHoles(l layout) error {
	for _, folder := range l.Pins {
		if err := bind(folder, folder); err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	for _, h := range l.Holes {
		if err := cover(h, l.Grants); err != nil {
			return fmt.Errorf("%s: %w", h.Path, err)
		}
	}
	return nil
}

func bind(source, target string) error {
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func restrictMount(path string, flags uint, attributes uint64) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | attributes})
}

func cover(h hole, grants []grant) error {
	switch {
	case !exists(h.Path): // it lies in one that is covered already
		return nil
	case !h.Hidden:
		if err := bind(h.Path, h.Path); err != nil {
			return err
		}
		return restrictMount(h.Path, unix.AT_RECURSIVE, 0)
	case !isDir(h.Path):
		if err := bind(os.DevNull, h.Path); err != nil {
			return err
		}
		return restrictMount(h.Path, 0, unix.MOUNT_ATTR_NODEV) // so that to open it is an error, and not an empty file
	}
	return hideFolder(h.Path, grants)
}

// hideFolder puts a folder that cannot be listed in place of one, with only those paths in it that have a grant of their own.
func hideFolder(folder string, grants []grant) error {
	sources := make(map[string]string)
	for _, g := range grants {
		if g.Path == folder || !within(g.Path, folder) {
			continue
		}
		if fd, err := unix.Open(g.Path, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
			sources[g.Path] = fmt.Sprintf("/proc/self/fd/%d", fd)
		}
	}
	if err := unix.Mount("sandbox", folder, "tmpfs", 0, "mode=0700"); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		if exists(path) { // it came with a folder above it
			continue
		}
		if err := makePlace(path, isDir(sources[path])); err != nil {
			return err
		}
		if err := bind(sources[path], path); err != nil {
			return err
		}
	}
	if err := unix.Chmod(folder, 0o100); err != nil {
		return err
	}
	return restrictMount(folder, 0, 0)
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
