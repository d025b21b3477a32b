package proc

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Surroundings are what a process gets from its parent, and cannot change for each of its children.
type Surroundings struct {
	// Network names the network namespace. It is 0 where there are none, or the system does not say.
	Network uint64 `json:"network,omitzero"`
	// Nice is higher for a process that gets less of the CPU.
	Nice int `json:"nice,omitzero"`
	// Limits are the resource limits that are less than ample, by name.
	Limits map[string]uint64 `json:"limits,omitzero"`
}

// A resource has a limit that matters to servers. Shells, cron and service managers set different
// limits on some by default, so all from ample upwards count as none.
type resource struct {
	name  string
	id    int
	ample uint64
}

const unlimited = 1<<63 - 1 // macOS's, which is below Linux's

var resources = []resource{
	{"CPU time", unix.RLIMIT_CPU, unlimited},
	{"file size", unix.RLIMIT_FSIZE, unlimited},
	{"address space", unix.RLIMIT_AS, unlimited},
	{"data size", unix.RLIMIT_DATA, unlimited},
	{"processes", unix.RLIMIT_NPROC, 1024},
	{"open files", unix.RLIMIT_NOFILE, 4096},
}

func (r resource) limit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(r.id, &limit) != nil {
		return unlimited
	}
	if r.id == unix.RLIMIT_NOFILE { // Go has raised the soft limit, as Node and Java do
		return limit.Max
	}
	return limit.Cur
}

// OwnSurroundings returns those of this process.
func OwnSurroundings() Surroundings { return ownSurroundings() }

var ownSurroundings = sync.OnceValue(func() Surroundings {
	var network unix.Stat_t
	_ = unix.Stat("/proc/self/ns/net", &network)
	own := Surroundings{Network: network.Ino, Nice: nice()}
	for _, r := range resources {
		limit := r.limit()
		if limit >= r.ample {
			continue
		}
		if own.Limits == nil {
			own.Limits = make(map[string]uint64)
		}
		own.Limits[r.name] = limit
	}
	return own
})

func nice() int {
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	switch {
	case err != nil:
		return 0
	case runtime.GOOS == "linux": // whose system call counts down from 20
		return 20 - priority
	}
	return priority
}

// OtherNetwork reports whether the two are known to be in different network namespaces.
func (s Surroundings) OtherNetwork(other Surroundings) bool {
	return s.Network != 0 && other.Network != 0 && s.Network != other.Network
}

// TighterThan names the resources of which s allows less than other.
func (s Surroundings) TighterThan(other Surroundings) []string {
	var names []string
	if s.Nice > max(other.Nice, 0) {
		names = append(names, "priority")
	}
	for _, r := range resources {
		ours, limited := s.Limits[r.name]
		theirs, bothLimited := other.Limits[r.name]
		if limited && (!bothLimited || ours < theirs) {
			names = append(names, r.name)
		}
	}
	return names
}
