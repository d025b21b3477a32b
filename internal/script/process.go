package script

import (
	"context"
	"os/exec"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A process is a child that runs one script.
type process struct {
	cmd *exec.Cmd
	in  *wire.Writer
	out *wire.Reader
}

// startProcess gives the child nothing but its caller's time zone. It ends with ctx.
func startProcess(ctx context.Context, caller *environ.Environment) (*process, error) {
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{childName}
	cmd.Dir = "/"
	cmd.Env = []string{}
	if zone, set := caller.Zone(); set {
		cmd.Env = append(cmd.Env, "TZ="+zone)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a terminal's Ctrl-C is for this process to pass on
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &process{cmd: cmd, in: wire.NewWriter(in), out: wire.NewReader(out, wire.MaxMessage)}, nil
}

// stop returns the CPU time that the child has used, once that is gone.
func (p *process) stop() time.Duration {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait() // it says that the child was killed
	}
	if state := p.cmd.ProcessState; state != nil {
		return state.UserTime() + state.SystemTime()
	}
	return 0
}
