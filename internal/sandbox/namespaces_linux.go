package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// furnishNamespaces sets up the new process's own users, network and mounts. It adds the proxy to o's variables.
func furnishNamespaces(o *order) error {
	if err := mapIDs(o.User, o.Group); err != nil {
		return fmt.Errorf("mapping its user: %w", err)
	}
	if err := openNetwork(o); err != nil {
		return fmt.Errorf("setting up its network: %w", err)
	}
	if err := coverHoles(o.layout); err != nil {
		return fmt.Errorf("covering its denied paths: %w", err)
	}
	return nil
}

func mapIDs(user, group int) error {
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%d %[1]d 1", user), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%d %[1]d 1", group), 0),
	)
}

// openNetwork hands the daemon a listener for the proxy, and then one for each forwarded address.
func openNetwork(o *order) error {
	if err := raiseLoopback(); err != nil {
		return err
	}
	var listeners []*net.TCPListener
	for _, address := range o.Forwarded { // first, so that the proxy takes none of their ports
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		if err == nil {
			listeners = append(listeners, listener)
		} else if address.Addr().Is4() { // a kernel may have no IPv6
			return err
		}
	}
	proxy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy") {
		o.Env = append(o.Env, name+"=http://"+proxy.Addr().String())
	}
	o.Env = append(o.Env, "NODE_USE_ENV_PROXY=1")
	for _, listener := range slices.Insert(listeners, 0, proxy) {
		file, err := listener.File()
		if err != nil {
			return err
		}
		if err := unix.Sendmsg(parent, []byte{0}, unix.UnixRights(int(file.Fd())), nil, 0); err != nil {
			return err
		}
		_ = file.Close()
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// coverHoles mounts over each hole. Once Landlock is in force, the process cannot take a mount away.
func coverHoles(l layout) error {
	// This also shows that mounts work. What the machine mounts later still appears.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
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
	if folder {
		return os.MkdirAll(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}
