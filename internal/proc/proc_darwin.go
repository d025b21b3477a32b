package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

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

func inspect(pid int) state {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return state{}
	}
	return state{
		alive:  info.Proc.P_stat != zombie,
		parent: int(info.Eproc.Ppid),
		group:  int(info.Eproc.Pgid),
		began:  uint64(info.Proc.P_starttime.Nano()),
	}
}

// pidSpace needs no boot in it, since start times are dates here.
func pidSpace() string { return "host" }

// footprints asks ps, as macOS tells a process's size only to C code.
func footprints(pids []int) map[int]int64 {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	ps := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pid=", "-o", "rss=")
	ps.Env = []string{}
	table, _ := ps.Output()
	sizes := make(map[int]int64, len(pids))
	for line := range strings.Lines(string(table)) {
		var pid int
		var kilobytes int64
		_, err := fmt.Sscan(line, &pid, &kilobytes)
		if err == nil && slices.Contains(pids, pid) {
			sizes[pid] = kilobytes << 10
		}
	}
	return sizes
}

// WidenPipe does nothing: macOS sizes its pipes itself.
func WidenPipe(*os.File) {}

// Conceal does nothing: macOS has no /proc, so no file shows the environment.
func Conceal() {}
