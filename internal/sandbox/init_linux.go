package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The first process of a pid namespace ignores most signals, inherits orphans, and takes all others with it when
// it ends. No server expects that, so this program stays as that process, outside the server's rules.

// serveAsInit starts the program confined, and exits after it. It returns only an error.
func serveAsInit(o order, renames *mover, parent io.Closer) error {
	if os.Getpid() != 1 { // below, it signals every process that it can see
		return errors.New("it has no pid namespace of its own")
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil { // so that the server cannot trace it
		return err
	}
	stopping := make(chan os.Signal, 1)
	signal.Notify(stopping, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) // the server gets these with its group
	var server int
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so the thread that is confined ends with this function
		started <- confine(o, func() (err error) {
			passRenamesTo(renames)
			server, err = syscall.ForkExec(o.Program, o.Args, &syscall.ProcAttr{Env: o.Env, Files: []uintptr{0, 1, 2}})
			return err
		})
	}()
	if err := <-started; err != nil {
		return err
	}
	for _, file := range []io.Closer{parent, os.Stdin, os.Stdout} {
		_ = file.Close()
	}
	// What the server has started gets the time to end that a process group gets outside.
	const patience, grace = time.Second, 2 * time.Second
	go func() {
		<-stopping
		time.Sleep(grace)
		syscall.Exit(128 + int(syscall.SIGKILL))
	}()
	code := exitCode(reapUntil(server))
	time.AfterFunc(patience, func() { _ = syscall.Kill(-1, syscall.SIGTERM) })
	time.AfterFunc(patience+grace, func() { syscall.Exit(code) })
	reapUntil(0)
	syscall.Exit(code)
	return nil
}

// reapUntil waits for children until that one has ended, or none is left.
func reapUntil(pid int) (status syscall.WaitStatus) {
	for {
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || err == syscall.ECHILD {
			return status
		}
	}
}

// exitCode is a shell's, as this process cannot end by a signal of its own.
func exitCode(status syscall.WaitStatus) int {
	if !status.Signaled() {
		return status.ExitStatus()
	}
	fmt.Fprintf(os.Stderr, "%s: the server ended by signal: %s\n", childName, status.Signal())
	return 128 + int(status.Signal())
}
