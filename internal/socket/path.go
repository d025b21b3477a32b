// Package socket finds, opens and guards the daemon's unix sockets. Both ends
// must belong to one user, since a socket runs tools.
package socket

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// Variable names the socket of a private daemon, which replaces the default ones.
const Variable = "MCPBRIDGE_SOCKET"

const longestPath = len(syscall.RawSockaddrUnix{}.Path) - 1

// Private returns the path that [Variable] gives, or "".
func Private() (string, error) {
	given := os.Getenv(Variable)
	if given == "" {
		return "", nil
	}
	path, err := filepath.Abs(given)
	if len(path) > longestPath {
		return "", tool.Usagef("the socket path %s is too long: it has %d bytes, and the system takes %d; "+
			"set %s to a shorter one", path, len(path), longestPath, Variable)
	}
	return path, err
}

// A Folder holds the sockets of a state directory's daemon.
type Folder struct {
	dir   string
	state store.Dir
}

// DefaultFolder returns where a daemon that is started now would have its sockets, and makes that if need be.
func DefaultFolder(state store.Dir) (Folder, error) {
	var firstErr error
	for _, base := range []string{os.Getenv("XDG_RUNTIME_DIR"), os.TempDir(), "/tmp"} {
		folder := Folder{dir: filepath.Join(base, fmt.Sprintf("mcpbridge-%d", os.Getuid())), state: state}
		if !filepath.IsAbs(base) || len(folder.Control()) > longestPath {
			continue
		}
		err := makePrivate(folder.dir)
		if err == nil {
			return folder, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return Folder{}, fmt.Errorf("no folder can hold the socket: %w; set %s to a path of yours", firstErr, Variable)
}

// Running returns the folder of the running daemon, which may have been started with other variables.
// If none is running, it returns f.
func (f Folder) Running() Folder {
	control, _ := f.state.Daemon()
	if control == "" {
		return f
	}
	f.dir = filepath.Dir(control)
	if f.Control() != control {
		f.state = f.state.AsDaemonSpells()
	}
	return f
}

// Control returns the daemon's own socket, on which commands have their scopes opened.
func (f Folder) Control() string { return f.socket("daemon") }

// Scope returns the socket of a scope. One that follows the directory has the
// caller's to itself. Any other serves every caller with the same config files.
func (f Folder) Scope(source config.Source, followsDir bool) string {
	place := "project " + source.Project
	if followsDir {
		place = "dir " + source.Dir
	}
	if followsDir && source.Unchosen {
		place = "unchosen " + place
	}
	if source.ClientsFolder != "" {
		place += "\x00" + source.ClientsFolder
	}
	return f.socket(source.File, fmt.Sprint(source.Explicit), place)
}

// Entrance returns the further socket of a scope that has the values described.
func (f Folder) Entrance(scope, values string) string { return f.socket(filepath.Base(scope), values) }

func (f Folder) socket(parts ...string) string {
	name := strings.Join(append([]string{string(f.state)}, parts...), "\x00")
	return filepath.Join(f.dir, store.Digest([]byte(name))[:16]+".sock")
}

func makePrivate(dir string) error {
	if err := os.Mkdir(dir, 0o700); !os.IsExist(err) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder for this user alone", dir)
	}
	return nil
}
