// Package links follows symbolic links as the system would, also those that lead to no file yet.
package links

import (
	"errors"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Follow returns where a path leads from a folder that has no links. If it ends in a link, which a move acts on
// itself, the place of that comes first. It is not sure of a loop, nor of a process's own links in /proc.
func Follow(folder, written string) (targets []string, sure bool) {
	const mostLinks = 40
	at, rest := folder, written
	missing := "" // a place under which there is nothing
	for followed := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, name)
		if name == "" || name == "." || name == ".." || missing != "" && strings.HasPrefix(next, missing+"/") {
			at = next
			continue
		}
		target, err := readLink(next)
		if err != nil {
			if !errors.Is(err, syscall.EINVAL) {
				missing = next
			}
			at = next
			continue
		}
		if followed++; followed > mostLinks || strings.HasPrefix(at, "/proc/") {
			return nil, false
		}
		if strings.Trim(rest, "/.") == "" {
			targets = append(targets, next)
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = target + "/" + rest
	}
	return append(targets, at), true
}

func readLink(name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlink(name, buffer[:])
	for errors.Is(err, syscall.EINTR) {
		n, err = unix.Readlink(name, buffer[:])
	}
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}
