package edit

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/config"
)

// Candidates returns the servers of a client's file, for a client that goes on using them and keeps its own rules.
// Their names are not checked against the source's.
func Candidates(into config.Source, file *config.File, shared bool) []Candidate {
	into.Own = true // a connected entry follows the directory in any file
	p := newPlanner(into, Options{Shared: shared})
	p.connects = true
	found := p.candidates(file)
	// A server for all projects has the first claim to its name.
	slices.SortStableFunc(found, func(a, b Candidate) int { return strings.Compare(a.Project, b.Project) })
	return found
}

// SetConnected gives a server the mark of [config.Entry.Connected], or takes it away.
func SetConnected(target Target, name string, on bool) error {
	_, err := apply(target, func(f *config.File, root *hujson.Object) error {
		at := slices.Index(names(f), name)
		if at < 0 {
			return errNoServer(f, name)
		}
		entry := descend(root, slices.Concat(f.Located()[at].Table, []string{name}))
		if entry == nil {
			return errNoServer(f, name)
		}
		if at := member(entry, "connected"); at >= 0 {
			removeMember(entry, at)
		}
		if on {
			prependMember(entry, "connected", hujson.Bool(true))
		}
		return nil
	})
	return err
}
