package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Each allowed folder is a mount of its own, and the kernel renames nothing from one mount to another.
// One mount above both would show what lies between them. So a mover in the first process makes those renames.
type mover struct {
	machine  int // a copy of the machine's tree, in which the folders are still on one mount
	writable []string
}

// newMover returns nil if there are no two folders to move between. Call it before the root is changed.
func newMover(o *order) *mover {
	if len(o.Layout.Writable) < 2 || !o.ownsProcesses() {
		return nil
	}
	machine, err := copyTree("/", 0)
	if err != nil {
		return nil // the server is told that the folders are on different devices
	}
	return &mover{machine: machine.fd, writable: o.Layout.Writable}
}

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	request struct {
		id     uint64
		thread uint32
		_      uint32
		call   uint32
		_      [12]byte
		args   [6]uint64
	}
	response struct {
		id, _ uint64
		errno int32
		flags uint32
	}
)

// The numbers of rename, which only amd64 has, and of renameat.
const renameCall = 82

var renameAtCall = map[string]uint32{"amd64": 264, "arm64": 38}[runtime.GOARCH]

// passRenamesTo has m see the renames of the programs that this thread starts.
func passRenamesTo(m *mover) {
	if m == nil {
		return
	}
	const ask = unix.SECCOMP_RET_USER_NOTIF
	rules := []callRule{{renameAtCall, nil, ask}, {unix.SYS_RENAMEAT2, nil, ask}}
	if runtime.GOARCH == "amd64" {
		rules = append(rules, callRule{renameCall, nil, ask})
	}
	listener, err := addFilter(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err == nil { // a container may have taken the one listener that there can be
		go m.serve(listener)
	}
}

func (m *mover) serve(listener uintptr) {
	runtime.LockOSThread()
	unprivileged := dropPrivileges() == nil // it may do no more with files than the server
	for {
		var r request
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&r)))
		if errno != 0 { // the caller was interrupted, or all have ended
			ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
			if _, _ = unix.Poll(ready, -1); ready[0].Revents&unix.POLLHUP != 0 {
				return
			}
			continue
		}
		answer := response{id: r.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if unprivileged {
			m.move(r, &answer)
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

// move leaves all but a rename between two writable mounts to the kernel, and so to the server's rules.
func (m *mover) move(r request, answer *response) {
	args := r.args
	switch r.call {
	case renameCall:
		here := int64(unix.AT_FDCWD)
		args = [6]uint64{uint64(here), args[0], uint64(here), args[1]}
	case renameAtCall:
		args[4] = 0
	}
	from := m.locate(r.thread, int32(args[0]), args[1])
	defer unix.Close(from.folder)
	to := m.locate(r.thread, int32(args[2]), args[3])
	defer unix.Close(to.folder)
	if from.folder < 0 || to.folder < 0 || from.mount == to.mount || args[4]&unix.RENAME_WHITEOUT != 0 {
		return
	}
	// A denied path and the folders above it are mount points, which the kernel does not rename here either.
	errno, _ := unix.Renameat2(from.folder, from.name, to.folder, to.name, uint(args[4])).(unix.Errno) //nolint:errorlint
	answer.errno, answer.flags = -int32(errno), 0
}

// A location is a name in a folder of the machine's tree. The folder is -1 unless the server may write there.
type location struct {
	folder int
	name   string
	mount  uint64 // on which the server has the folder
}

// locate follows a path in a thread's memory as that thread would.
func (m *mover) locate(thread uint32, start int32, address uint64) location {
	nowhere := location{folder: -1}
	text := make([]byte, unix.PathMax)
	local := []unix.Iovec{{Base: &text[0], Len: unix.PathMax}}
	n, _ := unix.ProcessVMReadv(int(thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(text)}}, 0)
	path, _, whole := strings.Cut(string(text[:max(n, 0)]), "\x00")
	startLink := fmt.Sprintf("/proc/%d/fd/%d", thread, start)
	if start == unix.AT_FDCWD || filepath.IsAbs(path) {
		startLink = fmt.Sprintf("/proc/%d/cwd", thread)
	}
	base, err := unix.Open(startLink, unix.O_PATH, 0)
	defer unix.Close(base)
	if err != nil || !whole {
		return nowhere
	}
	above, _ := filepath.Split(strings.TrimRight(path, "/"))
	// A link in /proc/self would lead to this process's descriptors.
	inside, err := unix.Openat2(base, above+".", &unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return nowhere
	}
	defer unix.Close(inside)
	var mount unix.Statfs_t
	folder, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", inside))
	if unix.Fstatfs(inside, &mount) != nil || mount.Flags&unix.ST_RDONLY != 0 || !withinAny(folder, m.writable) {
		return nowhere
	}
	how := &unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	outside, err := unix.Openat2(m.machine, folder, how)
	if err != nil {
		return nowhere
	}
	a, b := statOf(inside), statOf(outside)
	if a.Ino == 0 || a.Ino != b.Ino || a.Dev_major != b.Dev_major || a.Dev_minor != b.Dev_minor {
		_ = unix.Close(outside)
		return nowhere
	}
	return location{folder: outside, name: path[len(above):], mount: a.Mnt_id}
}

// statOf is zero if it fails.
func statOf(fd int) (info unix.Statx_t) {
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &info)
	return info
}
