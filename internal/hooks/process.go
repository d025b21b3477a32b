package hooks

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/mcpbridge/mcpbridge/internal/hookrpc"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// A process is one run of a hook program.
type process struct {
	child  *proc.Child
	plugin *plugin.Client
	rpc    *rpc.Client
	users  int // guarded by its Hook's mu
}

func start(spec Spec) (*process, error) {
	if spec.Broken != "" {
		return nil, errors.New(spec.Broken)
	}
	child, err := spec.child(spec.Command, spec.Args)
	if err != nil {
		return nil, err
	}
	if err := child.ApplyUmask(); err != nil {
		return nil, err
	}
	config := &plugin.ClientConfig{
		HandshakeConfig: hookrpc.Handshake,
		Plugins:         plugin.PluginSet{hookrpc.Name: hookrpc.Plugin{}},
		Cmd:             child.Cmd,
		SkipHostEnv:     true,
		StartTimeout:    max(spec.timeout(), 5*time.Second),
		Logger:          hclog.NewNullLogger(), // a hook sees secrets, and what it prints may hold them
	}
	p := &process{
		child:  child,
		plugin: plugin.NewClient(config),
	}
	if err := p.connect(); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (p *process) connect() error {
	protocol, err := p.plugin.Client()
	p.child.Adopt() // it may be running even after an error
	if err != nil {
		return err
	}
	client, err := protocol.Dispense(hookrpc.Name)
	if err != nil {
		return err
	}
	p.rpc = client.(*rpc.Client)
	return nil
}

func (p *process) call(ctx context.Context, step hookrpc.Step, timeout time.Duration) (hookrpc.Reply, error) {
	var reply hookrpc.Reply
	done := make(chan error, 1)
	// Sending blocks too, if the hook has stopped reading.
	go func() { done <- p.rpc.Call(hookrpc.Method, step, &reply) }()
	select {
	case err := <-done:
		return reply, err
	case <-time.After(timeout):
		return hookrpc.Reply{}, fmt.Errorf(`no answer within %v (its "timeout")`, timeout)
	case <-ctx.Done():
		return hookrpc.Reply{}, ctx.Err()
	}
}

func (p *process) stop() {
	p.child.StopLate()
	// A hook that was signalled leaves its socket behind.
	if address := p.plugin.ReattachConfig(); address != nil {
		removeSocket(address.Addr.String())
	}
	// Kill waits for the hook's pipes to close, and a process that left the group may hold them.
	go p.plugin.Kill()
}

func removeSocket(path string) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(path)
	}
}
