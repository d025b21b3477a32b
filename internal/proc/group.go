package proc

import (
	"errors"
	"slices"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 2 * time.Second
	// killWait ends the wait for what SIGKILL cannot end, such as a process under sudo.
	killWait = 5 * time.Second
)

// A state is what the system says of a pid. It is zero if there is no such process.
type state struct {
	alive  bool // false for a zombie
	group  int
	parent int
	began  uint64
}

// A group is a child's process group.
type group struct {
	id    int    // the child's pid
	began uint64 // when the child started
	mark  mark
}

func (g group) stop(patience time.Duration) {
	if g.await(patience) {
		return
	}
	g.signal(syscall.SIGTERM)
	g.signal(syscall.SIGCONT) // a suspended process cannot act on SIGTERM
	if g.await(grace) {
		return
	}
	g.signal(syscall.SIGKILL)
	g.await(killWait)
}

func (g group) signal(sig syscall.Signal) {
	_ = syscall.Kill(-g.id, sig) // the group may have ended this moment
}

// await reports whether the group became empty within limit. It polls, since
// only a parent is told of an exit, and watches one member at a time, since
// listing them means looking at every process.
func (g group) await(limit time.Duration) bool {
	const longestPause = 20 * time.Millisecond
	deadline := time.Now().Add(limit)
	watched := g.id
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if !g.holds(watched) {
			members := g.members()
			if len(members) == 0 {
				// One listing misses the child of a member that forks and exits meanwhile.
				members = g.members()
			}
			if len(members) == 0 {
				return true
			}
			watched = members[0]
		}
		if !time.Now().Before(deadline) {
			return false
		}
		time.Sleep(pause)
	}
}

func (g group) holds(pid int) bool {
	now := inspect(pid)
	return now.alive && now.group == g.id
}

// members leaves out zombies, which stay for good in a container whose first process reaps none.
func (g group) members() []int {
	err := syscall.Kill(-g.id, 0)
	if errors.Is(err, syscall.ESRCH) {
		return nil
	}
	var members []int
	for _, pid := range pids() {
		id, err := syscall.Getpgid(pid)
		if err == nil && id == g.id && g.holds(pid) {
			members = append(members, pid)
		}
	}
	return members
}

// proven reports whether the group with this number is still the one that the child led.
func (g group) proven() bool {
	leader := inspect(g.id)
	if leader.began != 0 {
		return leader.began == g.began
	}
	return slices.ContainsFunc(g.members(), g.mark.carriedBy)
}
