package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var all []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil {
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

// The fields of /proc/PID/stat, numbered as in proc(5).
const (
	statState    = 3
	statParent   = 4
	statGroup    = 5
	statThreads  = 20
	statBegan    = 22
	statResident = 24
	statEnvStart = 50
	statEnvEnd   = 51
)

// A stat holds the fields that follow the program's name, which may contain anything.
type stat []string

func parseStat(text string) stat { return strings.Fields(text[strings.LastIndexByte(text, ')')+1:]) }

func (s stat) text(field int) string {
	if field-statState >= len(s) {
		return ""
	}
	return s[field-statState]
}

func (s stat) number(field int) uint64 {
	n, _ := strconv.ParseUint(s.text(field), 10, 64)
	return n
}

func inspect(pid int) state {
	fields := parseStat(procFile(pid, "stat"))
	if len(fields) == 0 {
		return state{}
	}
	ended := fields.text(statState) == "Z" || fields.text(statState) == "X"
	return state{
		// A process shows as a zombie once its first thread has ended, while others may work on.
		alive:  !ended || fields.number(statThreads) > 1,
		parent: int(fields.number(statParent)),
		group:  int(fields.number(statGroup)),
		began:  fields.number(statBegan),
	}
}

// pidSpace tells our pids from those of another container, boot or machine.
func pidSpace() string {
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &namespace)
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%.8s-%x", boot, namespace.Ino)
}

func footprints(pids []int) map[int]int64 {
	sizes := make(map[int]int64, len(pids))
	for _, pid := range pids {
		sizes[pid] = footprint(pid)
	}
	return sizes
}

func footprint(pid int) int64 {
	_, rest, _ := strings.Cut(procFile(pid, "smaps_rollup"), "\nPss:")
	var kilobytes int64
	_, err := fmt.Sscan(rest, &kilobytes)
	if err == nil {
		return kilobytes << 10
	}
	pages := parseStat(procFile(pid, "stat")).number(statResident)
	return int64(pages) * int64(os.Getpagesize())
}

// WidenPipe lets a large message cross a pipe in fewer steps, where the system allows it.
func WidenPipe(pipe *os.File) {
	control(pipe, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
}
