package router

import (
	"reflect"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
)

// A hookSet is a config's hooks, of which some may be programs that the Router has to end.
type hookSet []tool.Hook

// replace returns wanted, with the programs of s in place of equal ones so that
// those keep running. It also returns what is left of s.
func (s hookSet) replace(wanted []tool.Hook) (next, unused hookSet) {
	unused = slices.Clone(s)
	for _, hook := range wanted {
		if at := slices.IndexFunc(unused, func(old tool.Hook) bool { return sameProgram(old, hook) }); at >= 0 {
			hook = unused[at]
			unused = slices.Delete(unused, at, at+1)
		}
		next = append(next, hook)
	}
	return next, unused
}

func sameProgram(a, b tool.Hook) bool {
	first, firstIsProgram := a.(*hooks.Hook)
	second, secondIsProgram := b.(*hooks.Hook)
	return firstIsProgram && secondIsProgram && reflect.DeepEqual(first.Spec, second.Spec)
}

func (s hookSet) programs() []*hooks.Hook {
	var programs []*hooks.Hook
	for _, hook := range s {
		if program, ok := hook.(*hooks.Hook); ok {
			programs = append(programs, program)
		}
	}
	return programs
}

func (s hookSet) retire() {
	for _, program := range s.programs() {
		program.Retire()
	}
}

// HookPrograms returns the hooks in force that are programs.
func (r *Router) HookPrograms() []*hooks.Hook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hooks.programs()
}
