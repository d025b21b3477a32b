package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

func pids() []int {
	procs, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := make([]int, len(procs))
	for i := range procs {
		all[i] = int(procs[i].Proc.P_pid)
	}
	return all
}

// environ also holds the arguments, which come first in the same NUL-separated list.
func environ(pid int) string {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return string(data)
}

// startTime is 0 for a process that has ended.
func startTime(pid int) uint64 {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return 0
	}
	return uint64(info.Proc.P_starttime.Nano())
}

func pidSpace() string { return "host" }

// WidenPipe does nothing: macOS sizes its pipes itself.
func WidenPipe(*os.File) {}
