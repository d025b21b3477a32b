package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func probe() Support {
	var s Support
	s.Landlock, _ = landlocksys.LandlockGetABIVersion() // 0 without it
	s.Landlock = min(max(s.Landlock, 0), len(versions))
	if highest, err := strconv.Atoi(os.Getenv(ABIVariable)); err == nil {
		s.Landlock = min(s.Landlock, highest)
	}
	switch {
	case s.Landlock < leastABI:
		s.Unusable = fmt.Errorf("its file rules need version %d of Landlock (Linux 6.2, with landlock among its "+
			`security modules), and this kernel has %d; remove "sandbox" to run it unconfined`, leastABI, s.Landlock)
	case auditArch() == 0:
		s.Unusable = fmt.Errorf(`its network rules are not written for %s; remove "sandbox" to run it unconfined`, runtime.GOARCH)
	default:
		s.NoNamespaces = tryNamespaces()
	}
	return s
}

func tryNamespaces() error {
	if os.Getenv(NamespacesVariable) == "off" {
		return errors.New(NamespacesVariable + " turns them off")
	}
	child := &proc.Child{Cmd: &exec.Cmd{SysProcAttr: new(syscall.SysProcAttr)}}
	listeners, err := launch(child, order{Namespaces: true, Temp: "/dev"})
	if err != nil {
		return fmt.Errorf("this machine refuses them (%w); see the sysctls user.max_user_namespaces "+
			"and kernel.apparmor_restrict_unprivileged_userns", err)
	}
	for _, listener := range listeners {
		_ = listener.Close()
	}
	_ = child.Wait()
	child.Stop(0)
	return nil
}

// launch starts this program in the child's place, which confines itself and then becomes the
// child's program. It returns the listeners that were made in the namespace, the proxy's first.
func launch(child *proc.Child, o order) ([]net.Listener, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	child.Path, _ = proc.Self()
	child.Args = []string{childName}
	// The server's variables, such as LD_PRELOAD, must have no say before it is confined.
	child.Env = append([]string{}, slices.DeleteFunc(child.Env, func(entry string) bool {
		return !strings.HasPrefix(entry, proc.MarkVariable+"=")
	})...)
	child.ExtraFiles = []*os.File{theirs}
	if o.Namespaces {
		// The child maps its own ids. Until it has run a program, it is as closed to us as we are to others.
		child.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
		child.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
		o.User = os.Geteuid()
		o.Group = os.Getegid()
	}
	err = child.Start()
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}
	listeners, err := converse(ours, o)
	if err != nil {
		for _, listener := range listeners {
			_ = listener.Close()
		}
		_ = child.Process.Kill()
		_ = child.Wait()
		child.Stop(0)
		return nil, err
	}
	return listeners, nil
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

// converse gives the order. The answer is a byte with each listener, and then the words of a failure, if there is one.
func converse(conn *net.UnixConn, o order) (listeners []net.Listener, err error) {
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = conn.Write(rawjson.Marshal(o)) // a failure shows in the answer
	_ = conn.CloseWrite()
	for {
		first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
		n, size, _, _, err := conn.ReadMsgUnix(first, rights)
		if n == 0 && (err == nil || errors.Is(err, io.EOF)) {
			return listeners, nil
		}
		if err != nil {
			return listeners, err
		}
		if size == 0 {
			rest, _ := io.ReadAll(conn)
			return listeners, errors.New(string(first) + string(rest))
		}
		listener, err := listenerIn(rights[:size])
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, listener)
	}
}

func listenerIn(rights []byte) (net.Listener, error) {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}
