package sandbox

import (
	"net"
	"os"
	"strconv"
	"syscall"
)

// A handover is what a process passes out of its namespaces. Without those, it is empty.
type handover struct {
	// listeners were made inside. The first is the proxy's.
	listeners []net.Listener
	// namespace is that of its user. While this is open, no other can have its identity.
	namespace *os.File
}

func (h handover) release() {
	for _, listener := range h.listeners {
		_ = listener.Close()
	}
	if h.namespace != nil {
		_ = h.namespace.Close()
	}
}

// killMembers kills the processes in the namespace. One that has left
// the server's group would otherwise run on with nobody to watch its mounts.
func (h handover) killMembers() {
	const mostRounds = 100
	killed := make(map[int]bool)
	for range mostRounds { // a process may start another before it is found
		before := len(killed)
		for _, pid := range h.members() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			killed[pid] = true
		}
		if len(killed) == before {
			return
		}
	}
}

func (h handover) members() []int {
	if h.namespace == nil {
		return nil
	}
	inside, err := h.namespace.Stat()
	if err != nil {
		return nil
	}
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if theirs, err := os.Stat("/proc/" + entry.Name() + "/ns/user"); err == nil && os.SameFile(theirs, inside) {
			pids = append(pids, pid)
		}
	}
	return pids
}
