package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// parentOf returns a process's parent, and false if the process has ended.
func parentOf(pid string) (string, bool) {
	stat := readFile("/proc/" + pid + "/stat")
	// The state and the parent follow the name, which may itself hold spaces and brackets.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 2 || fields[0] == "Z" {
		return "", false
	}
	return fields[1], true
}

// processTree returns the roots and all their descendants, each once.
func processTree(roots ...string) []string {
	children := make(map[string][]string)
	for _, file := range must(os.ReadDir("/proc")) {
		if _, err := strconv.Atoi(file.Name()); err != nil {
			continue
		}
		if parent, alive := parentOf(file.Name()); alive {
			children[parent] = append(children[parent], file.Name())
		}
	}
	tree := slices.Clone(roots)
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
	}
	slices.Sort(tree)
	return slices.Compact(tree)
}

// awaitExit returns once all the processes have ended.
func awaitExit(pids []string) {
	deadline := time.Now().Add(time.Minute)
	for _, pid := range pids {
		for _, alive := parentOf(pid); alive; _, alive = parentOf(pid) {
			if time.Now().After(deadline) {
				panic("process " + pid + " is still running a minute after the stop")
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// A footprint is the memory of some processes together.
type footprint struct {
	megabytes float64
	processes int
	byRSS     int // how many of them hide their PSS
}

var pssLine = regexp.MustCompile(`(?m)^Pss:\s*(\d+)`)

// footprintOf adds up PSS. A process that hides its environment from /proc hides
// its PSS too, and counts with its resident size, which is never smaller.
func footprintOf(pids []string) footprint {
	f := footprint{processes: len(pids)}
	for _, pid := range pids {
		match := pssLine.FindSubmatch(readFile("/proc/" + pid + "/smaps_rollup"))
		if match == nil {
			f.megabytes += megabytes(pid, "VmRSS")
			f.byRSS++
			continue
		}
		f.megabytes += must(strconv.ParseFloat(string(match[1]), 64)) * 1024 / 1e6
	}
	return f
}

func (f footprint) String() string {
	text := fmt.Sprintf("%.0f MB in %s", f.megabytes, countProcesses(f.processes))
	if f.byRSS > 0 {
		text += fmt.Sprintf(" (%d by resident size)", f.byRSS)
	}
	return text
}

func countProcesses(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprint(n, " processes")
}
