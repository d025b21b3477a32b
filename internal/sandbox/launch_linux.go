package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// launch starts this program in the child's place, which confines itself and then becomes the
// child's program.
func launch(child *proc.Child, o order) (handover, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return handover{}, err
	}
	defer ours.Close()
	child.Path, _ = proc.Self()
	child.Args = []string{childName}
	// The server's variables, such as LD_PRELOAD, must have no say before it is confined.
	child.Env = append([]string{}, slices.DeleteFunc(child.Env, func(entry string) bool {
		return !strings.HasPrefix(entry, proc.MarkVariable+"=")
	})...)
	if child.Umask != nil { // it is for the program, and not for the setting up
		o.Umask, o.HasUmask = *child.Umask, true
		child.Umask = nil
	}
	child.ExtraFiles = []*os.File{theirs}
	if o.Namespaces {
		// The child maps its own ids. Until it has run a program, it is as closed to us as we are to others.
		child.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
		if o.ownsProcesses() {
			child.SysProcAttr.Cloneflags |= unix.CLONE_NEWPID
		}
		child.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
		o.User = os.Geteuid()
		o.Group = os.Getegid()
	}
	err = child.Start()
	_ = theirs.Close()
	if err != nil {
		return handover{}, err
	}
	made, err := converse(ours, o)
	if err != nil {
		made.release()
		_ = child.Process.Kill()
		_ = child.Wait()
		child.Stop(0)
		if errors.Is(err, errSilent) {
			err = fmt.Errorf("%w (%s)", err, child.ProcessState)
		}
		return handover{}, err
	}
	return made, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "sandbox")
	defer file.Close()
	theirs = os.NewFile(uintptr(fds[1]), "sandbox")
	conn, err := net.FileConn(file)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// The child answers an order with these bytes.
const (
	sendsNamespace = 'n' // with its descriptor
	sendsListener  = 'l' // likewise
	isConfined     = 'c' // and it runs the program next, which closes the connection
	hasFailed      = 'f' // and the reason follows
)

var errSilent = errors.New("the process that sets it up ended without a word")

// converse gives the order and reads the answer. What it returns must be released even after an error.
func converse(conn *net.UnixConn, o order) (made handover, err error) {
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_ = gob.NewEncoder(conn).Encode(o) // a failure shows in the answer
	outcome := errSilent
	for {
		kind, file, err := receive(conn)
		if errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) {
			return made, outcome
		}
		if err != nil {
			return made, err
		}
		switch kind {
		case sendsNamespace:
			made.namespace = file
		case sendsListener:
			listener, err := net.FileListener(file)
			_ = file.Close()
			if err != nil {
				return made, err
			}
			made.listeners = append(made.listeners, listener)
		case isConfined:
			outcome = nil
		default:
			reason, _ := io.ReadAll(conn)
			return made, errors.New(string(reason))
		}
	}
}

// receive returns a byte, and the descriptor that came with it if one did.
func receive(conn *net.UnixConn) (byte, *os.File, error) {
	kind := make([]byte, 1)
	rights := make([]byte, unix.CmsgSpace(4))
	n, size, flags, _, err := conn.ReadMsgUnix(kind, rights)
	switch {
	case err != nil:
		return 0, nil, err
	case n == 0:
		return 0, nil, io.EOF
	case flags&unix.MSG_CTRUNC != 0:
		return 0, nil, unix.EMFILE
	case size == 0:
		return kind[0], nil, nil
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return 0, nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, nil, err
	}
	return kind[0], os.NewFile(uintptr(fds[0]), "sandbox"), nil
}

// send is the child's side of receive. It closes file.
func send(kind byte, file *os.File) error {
	defer file.Close()
	return unix.Sendmsg(parent, []byte{kind}, unix.UnixRights(int(file.Fd())), nil, 0)
}
