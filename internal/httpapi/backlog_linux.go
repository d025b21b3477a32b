package httpapi

import (
	"context"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// stopListening ends listening at a moment when no connection waits to be accepted, since that would be reset.
//
// Where the kernel allows a filter, no connection can slip in either. A client
// that is ignored meanwhile tries again in a second, and is refused then.
func stopListening(ctx context.Context, listener *net.TCPListener) {
	socket, err := listener.SyscallConn()
	if err != nil {
		return
	}
	_ = socket.Control(func(fd uintptr) {
		if err := ignoreNewConnections(int(fd)); err == nil {
			time.Sleep(20 * time.Millisecond) // for handshakes that have begun
		}
		backlog := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for ctx.Err() == nil {
			_, err := unix.Poll(backlog, 0)
			if err == nil && backlog[0].Revents&unix.POLLIN == 0 {
				break
			}
			time.Sleep(time.Millisecond)
		}
		_ = unix.Shutdown(int(fd), unix.SHUT_RD) // at once, whereas Close first waits for Accept to return
	})
}

// ignoreNewConnections gives a TCP socket a filter that drops each segment with the SYN flag.
// Newer kernels ask for CAP_NET_ADMIN.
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
