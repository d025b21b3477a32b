package httpapi

import (
	"context"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// emptyBacklog has the kernel take no more connections for listener, and waits
// until those that it took have been accepted, since closing would reset them.
// A client that is ignored meanwhile tries again in a second, and is refused then.
func emptyBacklog(ctx context.Context, listener *net.TCPListener) {
	socket, err := listener.SyscallConn()
	if err != nil {
		return
	}
	_ = socket.Control(func(fd uintptr) {
		if err := ignoreNewConnections(int(fd)); err != nil {
			return
		}
		const handshake = 20 * time.Millisecond // for one that has begun to end, on a local network
		for ctx.Err() == nil {
			time.Sleep(handshake)
			waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if waiting == 0 {
				return
			}
		}
	})
}

// ignoreNewConnections gives a TCP socket a filter that drops each segment with the SYN flag.
func ignoreNewConnections(fd int) error {
	const flagsOffset, syn = 13, 0x02
	const drop, keep = 0, 1<<32 - 1
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flagsOffset},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: drop},
		{Code: unix.BPF_RET | unix.BPF_K, K: keep},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
}
