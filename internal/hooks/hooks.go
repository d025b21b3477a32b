// Package hooks runs hook programs on go-plugin, and fails closed.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/hookrpc"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Spec says how to run a hook.
type Spec struct {
	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	Timeout time.Duration // for a step, and for the start; default 10 s
	// Broken is a fault in the entry. Every call then fails with it.
	Broken string
}

// A Hook is a hook program, started on demand and again after a failure.
type Hook struct {
	Spec Spec

	mu      sync.Mutex
	running *process
	users   int
	retired bool
}

type process struct {
	child  *proc.Child
	plugin *plugin.Client
	rpc    *rpc.Client
}

// Before implements [bridge.Hook].
func (h *Hook) Before(ctx context.Context, call bridge.Invocation) (json.RawMessage, error) {
	return h.step(ctx, hookrpc.Step{Call: rawjson.Marshal(call)}, call.Arguments)
}

// After implements [bridge.Hook].
func (h *Hook) After(ctx context.Context, call bridge.Invocation, result json.RawMessage) (json.RawMessage, error) {
	return h.step(ctx, hookrpc.Step{Call: rawjson.Marshal(call), Result: result}, result)
}

func (h *Hook) step(ctx context.Context, step hookrpc.Step, unchanged json.RawMessage) (json.RawMessage, error) {
	p, err := h.acquire()
	defer h.release()
	if err != nil {
		return nil, err
	}
	var reply hookrpc.Reply
	done := make(chan error, 1)
	go func() { done <- p.rpc.Call(hookrpc.Method, step, &reply) }()
	select {
	case err = <-done:
	case <-time.After(h.timeout()):
		err = fmt.Errorf(`no answer within %v (its "timeout")`, h.timeout())
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	switch {
	case err != nil:
		h.discard(p)
		return nil, fmt.Errorf("hook %s failed, and starts again with the next call: %w", h.Name(), err)
	case reply.Refused:
		return nil, fmt.Errorf("hook %s refused: %s", h.Name(), reply.Reason)
	case len(reply.JSON) == 0:
		return unchanged, nil
	case rawjson.Check(reply.JSON) != nil:
		return nil, fmt.Errorf("hook %s returned invalid JSON", h.Name())
	}
	return rawjson.Clean(reply.JSON), nil
}

// Name names the hook in messages.
func (h *Hook) Name() string { return filepath.Base(h.Spec.Command) }

func (h *Hook) timeout() time.Duration { return cmp.Or(h.Spec.Timeout, 10*time.Second) }

// Check starts the hook if it is not running, and reports why it cannot.
func (h *Hook) Check() error {
	_, err := h.acquire()
	h.release()
	return err
}

func (h *Hook) acquire() (*process, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.users++; h.running != nil && h.running.plugin.Exited() {
		h.kill()
	}
	if h.running == nil {
		p, err := h.start()
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			return nil, fmt.Errorf(`hook %s cannot start (%s); fix it, or take it out of "hooks"`, h.Name(), strings.TrimSpace(cause))
		}
		h.running = p
	}
	return h.running, nil
}

func (h *Hook) start() (*process, error) {
	if h.Spec.Broken != "" {
		return nil, errors.New(h.Spec.Broken)
	}
	child, err := proc.Command(h.Spec.Command, h.Spec.Args, h.Spec.Dir, h.Spec.Env)
	if err != nil {
		return nil, err
	}
	p := &process{child: child, plugin: plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: hookrpc.Handshake, Plugins: plugin.PluginSet{hookrpc.Name: hookrpc.Plugin{}},
		Cmd: child.Cmd, SkipHostEnv: true, StartTimeout: max(h.timeout(), 5*time.Second),
		Logger: hclog.NewNullLogger(), // a hook sees secrets, and what it prints may hold them
	})}
	var client any
	protocol, err := p.plugin.Client()
	if err == nil {
		client, err = protocol.Dispense(hookrpc.Name)
	}
	if err != nil {
		p.kill()
		return nil, err
	}
	p.rpc = client.(*rpc.Client)
	return p, nil
}

func (p *process) kill() {
	if !p.plugin.Exited() {
		p.child.Signal(syscall.SIGKILL)
	}
	p.child.KillStrays()
	if address := p.plugin.ReattachConfig(); address != nil { // a killed hook leaves its socket behind
		removeSocket(address.Addr.String())
	}
	p.plugin.Kill()
}

func removeSocket(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(path)
	}
}

func (h *Hook) kill() {
	if h.running != nil {
		h.running.kill()
		h.running = nil
	}
}

func (h *Hook) discard(p *process) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.running == p {
		h.kill()
	}
}

func (h *Hook) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.users--; h.retired && h.users == 0 {
		h.kill()
	}
}

// Retire ends the program once it is idle. A call that passed its before step
// earlier still gets its after step, from a fresh start.
func (h *Hook) Retire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.retired = true; h.users == 0 {
		h.kill()
	}
}
