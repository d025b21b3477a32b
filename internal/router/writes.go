package router

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/lists"
)

// mostWrites bounds what is remembered of a server whose tools keep changing their names.
const mostWrites = 20_000

// A WriteStore keeps the names of each server's tools that have been listed as writes.
type WriteStore interface {
	Load(server string) ([]string, error)
	Update(server string, change func([]string) []string) error
}

// writesKey leaves out the command, as a claim is most likely to change with the server's version.
func (s *source) writesKey() string { return fmt.Sprintf("%q %q", s.resolved.Name, s.resolved.Project) }

// noteWrites remembers the writes among tools, and returns the others that were writes before.
// If that cannot be told, it is all of them.
func (s *source) noteWrites(tools []tool.Tool) (turned map[string]bool) {
	opts := s.entry.router.opts
	names, err := opts.Writes.Load(s.writesKey())
	wrote := make(map[string]bool, len(names))
	for _, name := range names {
		wrote[name] = true
	}
	turned = make(map[string]bool)
	var added []string
	for _, t := range tools {
		switch {
		case t.ReadOnly && (wrote[t.Name] || err != nil):
			turned[t.Name] = true
		case !t.ReadOnly && !wrote[t.Name]:
			added = append(added, t.Name)
		}
	}
	if err == nil && added != nil {
		err = opts.Writes.Update(s.writesKey(), func(names []string) []string {
			names = lists.Distinct(names, added)
			return names[max(0, len(names)-mostWrites):]
		})
	}
	if err != nil {
		opts.Gate.Log.Warn().Err(err).Str("server", s.resolved.Name).Msg("its writes cannot be remembered")
	}
	return turned
}

// WasWrite implements [gate.WriteHistory].
func (s *source) WasWrite(name string) bool {
	if known := s.latest.Load(); known == nil || !known.turned[name] {
		return false
	}
	names, err := s.entry.router.opts.Writes.Load(s.writesKey()) // it may have been approved through another copy
	return err != nil || slices.Contains(names, name)
}

// ForgetWrite implements [gate.WriteHistory].
func (s *source) ForgetWrite(name string) error {
	return s.entry.router.opts.Writes.Update(s.writesKey(), func(names []string) []string {
		return slices.DeleteFunc(names, func(other string) bool { return other == name })
	})
}

// memoryWrites is the [WriteStore] of a program that keeps no state.
type memoryWrites struct {
	mu    sync.Mutex
	names map[string][]string
}

func (m *memoryWrites) Load(server string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.names[server], nil
}

func (m *memoryWrites) Update(server string, change func([]string) []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.names[server] = change(slices.Clone(m.names[server]))
	return nil
}
