// Package hooks runs hook programs on go-plugin, and shell commands in Claude Code's format. It fails closed.
//
// Start with [New]. A step that fails or times out fails its own call and no other.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/hookrpc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// A Spec says how to run a hook.
type Spec struct {
	// Trigger is nil for a program on go-plugin. Otherwise Command is shell code.
	Trigger *Trigger
	Command string
	Args    []string
	Env     map[string]string
	// Inherited stands in for this process's PATH, HOME and the like, unless it is nil.
	Inherited map[string]string
	Umask     *fs.FileMode
	Dir       string
	// Folder tells Dir from an earlier folder at that path, in which an equal hook may be running.
	Folder  stamp.Stamp
	Timeout time.Duration // for a step, and for the start; default 10 s, or 10 min with a Trigger
	// Broken is a fault in the entry. Every call then fails with it.
	Broken string
	// Withheld says why the hook may not run, and what to do. Every call then fails with it.
	Withheld string
}

func (s Spec) timeout() time.Duration { return cmp.Or(s.Timeout, 10*time.Second) }

// A Hook is a program on go-plugin, started on demand and again after a failure.
type Hook struct {
	Spec Spec

	// starting is apart from mu, so that steps can finish while a successor starts.
	starting sync.Mutex

	mu      sync.Mutex
	current *process // takes new steps; any other ends with its last
	retired bool
}

// Before implements [tool.Hook].
func (h *Hook) Before(ctx context.Context, call tool.Invocation) (json.RawMessage, error) {
	return h.step(ctx, hookrpc.Step{Call: rawjson.Marshal(call)})
}

// After implements [tool.Hook].
func (h *Hook) After(ctx context.Context, call tool.Invocation, result json.RawMessage) (json.RawMessage, error) {
	return h.step(ctx, hookrpc.Step{Call: rawjson.Marshal(call), Result: result})
}

// step returns nil if the hook changes nothing.
func (h *Hook) step(ctx context.Context, step hookrpc.Step) (json.RawMessage, error) {
	p, err := h.acquire()
	if err != nil {
		return nil, err
	}
	defer h.release(p)
	reply, err := p.call(ctx, step, h.Spec.timeout())
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		// One slow step looks the same as a hook that will never answer again.
		h.replace(p)
		return nil, fmt.Errorf("hook %s failed, and starts again with the next call: %w", h.Name(), err)
	case reply.Panicked:
		return nil, fmt.Errorf("hook %s panicked: %s", h.Name(), reply.Reason)
	case reply.Refused:
		return nil, fmt.Errorf("hook %s refused: %s", h.Name(), reply.Reason)
	case len(reply.JSON) == 0:
		return nil, nil
	case rawjson.Check(reply.JSON) != nil:
		return nil, fmt.Errorf("hook %s returned invalid JSON", h.Name())
	}
	return rawjson.Clean(reply.JSON), nil
}

// Name names the hook in messages.
func (h *Hook) Name() string { return filepath.Base(h.Spec.Command) }

// Check starts the hook if it is not running, and reports why it cannot.
func (h *Hook) Check() error {
	p, err := h.acquire()
	if err != nil {
		return err
	}
	h.release(p)
	return nil
}

// Retire ends the program once it is idle. A call that passed its before step
// earlier still gets its after step, from a fresh start.
func (h *Hook) Retire() {
	h.mu.Lock()
	h.retired = true
	h.mu.Unlock()
	if p := h.useCurrent(); p != nil {
		h.release(p)
	}
}

// acquire returns a running process, which is not stopped before [Hook.release].
func (h *Hook) acquire() (*process, error) {
	if h.Spec.Withheld != "" {
		return nil, errors.New(h.Spec.Withheld)
	}
	h.starting.Lock()
	defer h.starting.Unlock()
	if p := h.useCurrent(); p != nil {
		if !p.plugin.Exited() {
			return p, nil
		}
		h.replace(p)
		h.release(p)
	}
	p, err := start(h.Spec)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		const advice = `fix it, or take it out of "hooks"`
		return nil, fmt.Errorf("hook %s cannot start (%s); %s", h.Name(), strings.TrimSpace(cause), advice)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p.users = 1
	h.current = p
	return p, nil
}

func (h *Hook) useCurrent() *process {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != nil {
		h.current.users++
	}
	return h.current
}

// replace sends later steps to a new process. The caller must still release p.
func (h *Hook) replace(p *process) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current == p {
		h.current = nil
	}
}

func (h *Hook) release(p *process) {
	h.mu.Lock()
	p.users--
	idle := p.users == 0
	if idle && h.retired && h.current == p {
		h.current = nil
	}
	finished := idle && h.current != p
	h.mu.Unlock()
	if finished {
		p.stop()
	}
}
