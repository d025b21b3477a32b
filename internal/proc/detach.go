package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// detachHelper is the name under which this program is started to start another, and exit.
const detachHelper = "mcpbridge-detach"

// ReportDescriptor is where a process that [Detached] started has its report.
const ReportDescriptor = 3

// Detached returns a command that starts program in a session of its own, and ends at once. So program is
// no descendant of this process, and is spared when those are signalled. A failure to start goes to report.
func Detached(program string, args []string, report *os.File) (*exec.Cmd, error) {
	self, err := Self()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{
		Path:        self,
		Args:        append([]string{detachHelper, program}, args...),
		ExtraFiles:  []*os.File{report},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, nil
}

// The helper takes over before most of the program is initialized, which keeps it quick.
func init() {
	if len(os.Args) < 3 || os.Args[0] != detachHelper {
		return
	}
	program, args := os.Args[1], os.Args[2:]
	_, err := syscall.ForkExec(program, args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2, ReportDescriptor},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		fmt.Fprintf(os.NewFile(ReportDescriptor, "report"), "cannot run %s: %v", program, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}
