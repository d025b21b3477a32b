package router

import (
	"reflect"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/lists"
)

// hookPrograms are the hooks that the Router has to end. Equal ones are one program, also from config to config.
type hookPrograms struct {
	mu      sync.Mutex
	fixed   []tool.Hook
	entries []*hookEntry
	running []*hooks.Hook
}

// A hookEntry is a hook of the config, with a program for each set of values that callers have brought.
// It implements [gate.HookEntry].
type hookEntry struct {
	router  *Router
	resolve HookResolver
	copies  []hookCopy // guarded by hookPrograms.mu; the latest last
}

type hookCopy struct {
	reading *environ.Reading
	program hooks.Program
}

// For implements [gate.HookEntry].
func (e *hookEntry) For(c *tool.Caller) tool.Hook { return e.programFor(e.router.EnvironmentOf(c)) }

func (e *hookEntry) programFor(env *environ.Environment) hooks.Program {
	all := &e.router.hooks
	fits := func(known hookCopy) bool { return known.reading.Fits(env) }
	all.mu.Lock()
	if at := slices.IndexFunc(e.copies, fits); at >= 0 && !e.copies[at].reading.Expired() {
		defer all.mu.Unlock()
		return e.copies[at].program
	}
	all.mu.Unlock()

	spec, reading := e.resolve(env)
	all.mu.Lock()
	defer all.mu.Unlock()
	fresh := hookCopy{reading: reading, program: all.program(hooks.New(spec))}
	others := slices.DeleteFunc(e.copies, fits)
	e.copies = slices.Concat(others[max(0, len(others)+1-mostCopies):], []hookCopy{fresh})
	all.retireUnused()
	return fresh.program
}

// program returns the one that runs already, if that is equal to wanted. The caller holds mu.
func (p *hookPrograms) program(hook hooks.Program) hooks.Program {
	wanted, staysUp := hook.(*hooks.Hook)
	if !staysUp {
		return hook
	}
	for _, known := range p.running {
		if reflect.DeepEqual(known.Spec, wanted.Spec) {
			return known
		}
	}
	p.running = append(p.running, wanted)
	return wanted
}

// retireUnused ends the programs that no hook has. One that is used again all the same runs for that call alone.
// The caller holds mu.
func (p *hookPrograms) retireUnused() {
	p.running = slices.DeleteFunc(p.running, func(program *hooks.Hook) bool {
		isIt := func(known hookCopy) bool { return known.program == program }
		hasIt := func(e *hookEntry) bool { return slices.ContainsFunc(e.copies, isIt) }
		if slices.ContainsFunc(p.entries, hasIt) || slices.Contains(p.fixed, tool.Hook(program)) {
			return false
		}
		program.Retire()
		return true
	})
}

// replace returns the hooks of cfg, for the gate. Once that has them, retire ends the programs that are left over.
func (p *hookPrograms) replace(cfg Config, r *Router) (next []gate.HookEntry, retire func()) {
	p.mu.Lock()
	var fixed []tool.Hook
	for _, hook := range cfg.Hooks {
		if program, isProgram := hook.(*hooks.Hook); isProgram {
			hook = p.program(program)
			fixed = append(fixed, hook)
		}
		next = append(next, gate.FixedHook{Hook: hook})
	}
	var entries []*hookEntry
	for _, resolve := range cfg.HookResolvers {
		entries = append(entries, &hookEntry{router: r, resolve: resolve})
		next = append(next, entries[len(entries)-1])
	}
	callers := p.callers()
	p.fixed = append(p.fixed, fixed...)
	p.entries = append(p.entries, entries...)
	p.mu.Unlock()

	bounded.Each(callers, resolvePatience, func(env *environ.Environment) {
		for _, e := range entries {
			e.programFor(env)
		}
	})
	return next, func() { p.keepOnly(fixed, entries) }
}

// callers returns the environments that there are programs for. The caller holds mu.
func (p *hookPrograms) callers() []*environ.Environment {
	var all []*environ.Environment
	for _, e := range p.entries {
		for _, known := range e.copies {
			all = append(all, known.reading.Environment())
		}
	}
	return lists.Distinct(all)
}

func (p *hookPrograms) keepOnly(fixed []tool.Hook, entries []*hookEntry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fixed = fixed
	p.entries = entries
	p.retireUnused()
}

func (p *hookPrograms) close() { p.keepOnly(nil, nil) }

// HookPrograms returns the config's hooks as c has them.
func (r *Router) HookPrograms(c *tool.Caller) []hooks.Program {
	r.hooks.mu.Lock()
	entries := r.hooks.entries
	r.hooks.mu.Unlock()
	var programs []hooks.Program
	for _, e := range entries {
		programs = append(programs, e.programFor(r.EnvironmentOf(c)))
	}
	return programs
}
