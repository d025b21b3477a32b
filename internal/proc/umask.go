package proc

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

// Both are nil unless [TakeUmask] was called, since a umask cannot be read without changing it.
var startingUmask, ownUmask *fs.FileMode

// TakeUmask notes this process's umask, and clears its bits for the owner, who could not use the
// files otherwise. Call it first in main. A library must not, as the umask is its program's.
func TakeUmask() {
	const others = 0o077
	starting := fs.FileMode(syscall.Umask(others))
	own := starting & others
	syscall.Umask(int(own))
	startingUmask = &starting
	ownUmask = &own
}

// Umask returns the one that this process was started with. It is nil without [TakeUmask].
func Umask() *fs.FileMode { return startingUmask }

// umaskHelper is the name under which this program is started to set a umask and become another.
// A umask belongs to a whole process, so setting it around a fork would reach other goroutines' files.
const umaskHelper = "mcpbridge-umask"

// ApplyUmask makes Cmd start under Umask. [Child.Start] calls it; call it first if other code starts Cmd.
func (c *Child) ApplyUmask() error {
	if c.Umask == nil || ownUmask != nil && *c.Umask == *ownUmask {
		return nil
	}
	self, err := Self()
	if err != nil {
		return err
	}
	c.Args = append([]string{umaskHelper, strconv.Itoa(int(c.Umask.Perm())), c.Path}, c.Args...)
	c.Path = self
	c.Umask = nil
	return nil
}

// The helper takes over before main, so that a program that uses the library need not know of it.
func init() {
	if len(os.Args) < 4 || os.Args[0] != umaskHelper {
		return
	}
	mask, _ := strconv.Atoi(os.Args[1])
	program, args := os.Args[2], os.Args[3:]
	syscall.Umask(mask)
	err := syscall.Exec(program, args, os.Environ())
	fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", program, err)
	syscall.Exit(126) // as a shell does
}
