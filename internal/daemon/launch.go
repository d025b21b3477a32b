package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/internal/socket"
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

// reportDescriptor is where the new daemon writes any failure to start. It closes it when it is ready.
const reportDescriptor = 3

// launch starts a daemon, and returns when that is ready or has found another in its place.
func launch(order launchOrder) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	report, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	cmd := &exec.Cmd{
		Path:        self,
		Args:        []string{os.Args[0], "serve", "--" + OnDemandFlag},
		Dir:         "/", // keep no mount busy
		Env:         daemonEnvironment(),
		Stdin:       bytes.NewReader(rawjson.Marshal(order)),
		ExtraFiles:  []*os.File{childEnd},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	closeInherited()
	err = cmd.Start()
	_ = childEnd.Close()
	if err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}
	go func() { _ = cmd.Wait() }()
	_ = report.SetReadDeadline(time.Now().Add(endingWait))
	if failure, _ := io.ReadAll(report); len(failure) > 0 {
		return fmt.Errorf("the daemon could not start: %s", failure)
	}
	return nil
}

// daemonEnvironment is what a server would inherit, and the settings of the Go runtime and the sandbox.
func daemonEnvironment() []string {
	env := []string{}
	for name, value := range proc.Inherited() {
		env = append(env, name+"="+value)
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
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// ServeOnDemand is [Serve] in a process that a command has launched.
func ServeOnDemand(ctx context.Context, state store.Dir) error {
	syscall.CloseOnExec(reportDescriptor) // or the servers would keep it open
	report := os.NewFile(reportDescriptor, "report")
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
