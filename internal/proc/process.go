package proc

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// A Process names one for all time, which a pid alone does not. The zero value names none.
type Process struct {
	space string // where pid and began have their meaning
	pid   int
	began uint64
}

var (
	ownSpace = sync.OnceValue(pidSpace)
	self     = sync.OnceValue(func() Process { return Find(os.Getpid()) })
)

// Find returns the process that has pid now.
func Find(pid int) Process {
	return Process{space: ownSpace(), pid: pid, began: inspect(pid).began}
}

// Own returns this process.
func Own() Process { return self() }

func (p Process) String() string { return fmt.Sprintf("%s:%d:%d", p.space, p.pid, p.began) }

// Parse reads what [Process.String] wrote. One of another container, boot or machine is none.
func Parse(text string) Process {
	p := Process{space: ownSpace()}
	rest, sameSpace := strings.CutPrefix(text, p.space+":")
	if _, err := fmt.Sscanf(rest, "%d:%d", &p.pid, &p.began); err != nil || !sameSpace {
		return Process{}
	}
	return p
}

// Alive reports whether the process runs.
func (p Process) Alive() bool {
	now := inspect(p.pid)
	return p.pid > 0 && now.alive && now.began == p.began
}

// Kill ends the process at once, unless it has ended.
func (p Process) Kill() {
	if p.Alive() {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // the caller sees whether it goes
	}
}

// Lineage returns the process and all that it descends from, or nil if it has ended.
func (p Process) Lineage() (lineage []Process) {
	if !p.Alive() {
		return nil
	}
	for pid := p.pid; pid > 0; pid = inspect(pid).parent {
		lineage = append(lineage, Find(pid))
	}
	return lineage
}

// Starter returns the program that has started a server on stdio, past any wrapper that shares its input.
func Starter(pid int) int {
	parent := inspect(pid).parent
	for parent > 1 && inputOf(pid) != "" && inputOf(parent) == inputOf(pid) {
		parent = inspect(parent).parent
	}
	if parent <= 1 { // from which all descend
		return pid
	}
	return parent
}

// inputOf names a process's pipe or socket for input. It is "" for any other, and where that cannot be seen.
func inputOf(pid int) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid))
	if strings.HasPrefix(target, "/") {
		return ""
	}
	return target
}
