// Package stamp tells whether a file or a folder is still the one that was seen before.
package stamp

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A Stamp can be compared with ==. That of a missing file is the zero value.
type Stamp struct {
	inode   uint64
	size    int64
	changed int64 // in Unix nanoseconds
}

// File changes whenever the regular file at path is written or replaced.
func File(path string) Stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Stamp{}
	}
	return Stamp{inode: stat.Ino, size: stat.Size, changed: stat.Ctim.Nano()}
}

// Folder changes when another folder takes the place of the one at path, and not with its content.
func Folder(path string) Stamp {
	var stat unix.Stat_t
	if path == "" || unix.Stat(path, &stat) != nil {
		return Stamp{}
	}
	return Stamp{inode: stat.Ino}
}

// Exists reports whether there was anything to stamp.
func (s Stamp) Exists() bool { return s != Stamp{} }

func (s Stamp) String() string { return fmt.Sprintf("%d:%d:%d", s.inode, s.size, s.changed) }
