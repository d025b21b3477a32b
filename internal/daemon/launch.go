package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// OnDemandFlag is the flag of serve that has it call [ServeOnDemand].
const OnDemandFlag = "on-demand"

// A launchOrder goes to the new daemon on its stdin. So the key and the
// variables in it are for the first scope alone, and not in the daemon's environment.
type launchOrder struct {
	Opening control.Opening `json:"opening"`
	Socket  string          `json:"socket,omitzero"` // of a private daemon
}

// program starts this program as it is installed, which after an upgrade behind a symbolic link is another file.
// It is found at the start, while the name by which this process was called still leads to its own file.
var program = findProgram()

func findProgram() string {
	running, _ := os.Executable()
	called, err := exec.LookPath(os.Args[0])
	if err != nil {
		return running
	}
	called, err = filepath.Abs(called)
	if err != nil || stamp.File(called) != stamp.File(running) {
		return running
	}
	return called
}

// launch starts a daemon, and returns when that is ready or has found another in its place.
// The daemon writes any failure to its report, and closes that when it is ready.
func launch(order launchOrder) error {
	report, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	err = startDetached(order, childEnd)
	_ = childEnd.Close()
	if err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}
	_ = report.SetReadDeadline(time.Now().Add(endingWait))
	if failure, _ := io.ReadAll(report); len(failure) > 0 {
		return fmt.Errorf("the daemon could not start: %s", failure)
	}
	return nil
}

func startDetached(order launchOrder, report *os.File) error {
	cmd, err := proc.Detached(program, []string{os.Args[0], "serve", "--" + OnDemandFlag}, report)
	if err != nil {
		return err
	}
	cmd.Dir = "/" // keep no mount busy
	cmd.Env = daemonEnvironment()
	cmd.Stdin = bytes.NewReader(rawjson.Marshal(order))
	closeInherited()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// daemonEnvironment is what programs need in order to run, and the settings of the Go runtime and the sandbox.
// Launcher, proxy and certificate settings are each caller's own.
func daemonEnvironment() []string {
	env := []string{}
	for name, value := range environ.Bare().Variables {
		if name != "TZ" { // each caller has its own
			env = append(env, name+"="+value)
		}
	}
	runtime := strings.Fields("GOMAXPROCS GOGC GOMEMLIMIT GODEBUG GOTRACEBACK GORACE GOCOVERDIR")
	for _, name := range append(runtime, sandbox.ABIVariable, sandbox.NamespacesVariable) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// closeInherited keeps the caller's descriptors from the daemon, which would
// hold a script's lock or pipe open for as long as it lives.
func closeInherited() {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // ReadDir would stat each, which on macOS fails at a kqueue
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// ServeOnDemand is [Serve] in a process that a command has launched.
func ServeOnDemand(ctx context.Context, state store.Dir) error {
	syscall.CloseOnExec(proc.ReportDescriptor) // or the servers would keep it open
	report := os.NewFile(proc.ReportDescriptor, "report")
	order, err := readOrder()
	if err == nil {
		opts := Options{State: state, First: order.Opening, Private: order.Socket != "", Socket: order.Socket}
		err = Serve(ctx, opts, func(string) { _ = report.Close() })
	}
	if err != nil && !errors.Is(err, socket.ErrTaken) {
		_, _ = report.WriteString(err.Error())
	}
	return err
}

func readOrder() (order launchOrder, err error) {
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return order, err
	}
	err = rawjson.Unmarshal(data, &order)
	return order, err
}
