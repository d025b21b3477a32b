package sandbox

import (
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// childName is the name under which this program is started to confine itself.
const childName = "mcpbridge-sandbox"

// parent is the descriptor on which the child hears from the daemon.
const parent = 3

// The child takes over before main, so that a program that uses the library need not know of it.
// An init function stays on one thread, which is the one that is confined and runs the program.
func init() {
	if len(os.Args) != 1 || os.Args[0] != childName {
		return
	}
	conn := os.NewFile(parent, "parent")
	if err := becomeConfined(conn); err != nil {
		_, _ = conn.WriteString(string(hasFailed) + err.Error())
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func becomeConfined(conn *os.File) error {
	var o order
	if err := gob.NewDecoder(conn).Decode(&o); err != nil {
		return err
	}
	var renames *mover
	if o.Namespaces {
		var err error
		if renames, err = furnishNamespaces(&o); err != nil {
			return err
		}
	}
	if o.Program == "" {
		return report()
	}
	if o.HasUmask {
		syscall.Umask(int(o.Umask))
	}
	if o.ownsProcesses() {
		return serveAsInit(o, renames, conn)
	}
	return confine(o, func() error { return syscall.Exec(o.Program, o.Args, o.Env) })
}

func report() error {
	_, err := unix.Write(parent, []byte{isConfined})
	return err
}

// confine holds this thread to the order, and then has it run the program.
func confine(o order, run func() error) error {
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"entering its directory", func() error { return os.Chdir(o.Dir) }}, // again, now through the mounts
		{"giving up privileges", dropPrivileges},
		{"applying its file rules", func() error { return restrictFiles(o) }},
		{"applying its network rules", func() error { return restrictCalls(o) }},
		{"closing descriptors", closeDescriptors},
		{"reporting", report},
		{"running " + o.Program, run},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

// dropPrivileges also keeps root from getting its capabilities back with the next program.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// closeDescriptors keeps all but the standard three from the program.
func closeDescriptors() error {
	return unix.CloseRange(parent, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
}
