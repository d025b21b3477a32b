// Package socket finds, opens and guards the daemon's unix socket. Both ends
// must belong to one user, since the socket runs tools.
package socket

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Variable names a socket that replaces the default ones.
const Variable = "MCPBRIDGE_SOCKET"

const longestPath = len(syscall.RawSockaddrUnix{}.Path) - 1

// Paths are the sockets on which a caller's daemon may be.
type Paths struct {
	// Own serves the caller's directory alone, and Shared any with the same config files.
	Own, Shared string
}

// All returns each socket once, in the order to try them.
func (p Paths) All() []string { return slices.Compact([]string{p.Own, p.Shared}) }

// For returns the socket for a new daemon.
func (p Paths) For(dirBound bool) string {
	if dirBound {
		return p.Own
	}
	return p.Shared
}

// Locate returns the sockets for a config, making their folder if need be.
func Locate(source config.Source, state store.Dir) (Paths, error) {
	if given := os.Getenv(Variable); given != "" {
		path, err := filepath.Abs(given)
		if len(path) > longestPath {
			err = bridge.Usagef("the socket path %s is too long: it has %d bytes, and the system takes %d; set %s to a shorter one", path, len(path), longestPath, Variable)
		}
		return Paths{path, path}, err
	}
	name := func(scope string) string {
		return store.Digest([]byte(strings.Join([]string{string(state), source.File, fmt.Sprint(source.Explicit), scope}, "\x00")))[:16] + ".sock"
	}
	var firstErr error
	for _, base := range []string{os.Getenv("XDG_RUNTIME_DIR"), os.TempDir(), "/tmp"} {
		dir := filepath.Join(base, fmt.Sprintf("mcpbridge-%d", os.Getuid()))
		paths := Paths{filepath.Join(dir, name("dir "+source.Dir)), filepath.Join(dir, name("project "+source.Project))}
		if !filepath.IsAbs(base) || len(paths.Own) > longestPath {
			continue
		}
		err := private(dir)
		if firstErr = cmp.Or(firstErr, err); err == nil {
			return paths, nil
		}
	}
	return Paths{}, fmt.Errorf("no folder can hold the socket: %w; set %s to a path of yours", firstErr, Variable)
}

func private(dir string) error {
	if err := os.Mkdir(dir, 0o700); !os.IsExist(err) {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()) {
		err = fmt.Errorf("%s is not a folder for this user alone", dir)
	}
	return err
}
