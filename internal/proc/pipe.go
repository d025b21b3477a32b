package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// Silent reports whether a pipe is empty and still held open by a writer, so that a read would wait.
func Silent(pipe *os.File) bool {
	silent := false
	control(pipe, func(fd uintptr) {
		watch := unix.PollFd{
			Fd:     int32(fd),
			Events: unix.POLLIN,
		}
		ready, err := unix.Poll([]unix.PollFd{watch}, 0)
		silent = err == nil && ready == 0
	})
	return silent
}

// control gives use the file's descriptor. Unlike [os.File.Fd], it leaves deadlines working.
func control(file *os.File, use func(fd uintptr)) {
	raw, err := file.SyscallConn()
	if err == nil {
		_ = raw.Control(use)
	}
}
