package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var all []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

func procFile(pid int, name string) string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return string(data)
}

func environ(pid int) string { return procFile(pid, "environ") }

// startTime is 0 for a process that has ended.
func startTime(pid int) uint64 {
	stat := procFile(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	const state, started = 0, 19
	if len(fields) <= started || fields[state] == "Z" {
		return 0
	}
	ticks, _ := strconv.ParseUint(fields[started], 10, 64)
	return ticks
}

// pidSpace tells our pids from those of a container whose processes we can see.
func pidSpace() string {
	var stat unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &stat)
	return strconv.FormatUint(stat.Ino, 36)
}

// WidenPipe lets a large message cross a pipe in fewer steps, where the system allows it.
func WidenPipe(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
	}
}
