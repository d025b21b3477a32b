package proc

import (
	"maps"
	"slices"
	"syscall"
)

// Memories returns the bytes used by each pid and by the process group that it leads,
// or 0 if it has ended. Shared pages count in proportion where the system tells
// (PSS), and otherwise in full (RSS).
func Memories(leaders []int) map[int]int64 {
	used := make(map[int]int64, len(leaders))
	for _, pid := range leaders {
		if pid > 0 {
			used[pid] = 0
		}
	}
	countedFor := make(map[int]int)
	for _, pid := range pids() {
		leader := pid
		if _, asked := used[pid]; !asked {
			leader, _ = syscall.Getpgid(pid)
		}
		if _, asked := used[leader]; asked {
			countedFor[pid] = leader
		}
	}
	for pid, size := range footprints(slices.Collect(maps.Keys(countedFor))) {
		used[countedFor[pid]] += size
	}
	return used
}
