package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// within reports whether path is folder or lies below it. Both are clean.
func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A resolved is where a path leads, with the links on its way. Whoever can replace one of those can lead it elsewhere.
type resolved struct {
	path  string
	links []string
}

// resolve follows an absolute path as far as that exists.
func resolve(path string) resolved {
	const mostLinks = 40
	r := resolved{path: "/"}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(r.path, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || len(r.links) == mostLinks {
			r.path = next
			continue
		}
		r.links = append(r.links, next)
		if filepath.IsAbs(target) {
			r.path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return r
}

// linkIn returns a link on the way that lies in one of folders, or "".
func (r resolved) linkIn(folders []string) string {
	for _, link := range r.links {
		if withinAny(link, folders) {
			return link
		}
	}
	return ""
}

// startOf returns the first part of a file, or "". A server may have made that huge, or a pipe that never opens.
func startOf(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(file, 16<<10))
	return string(start)
}

// hasOtherNames reports whether path is a file with hard links.
func hasOtherNames(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink > 1
}
