package socket

import "golang.org/x/sys/unix"

func peerAt(fd int) peer {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return unknownPeer
	}
	return peer{uid: int(credentials.Uid), pid: int(credentials.Pid)}
}
