package edit

import (
	"slices"

	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
)

// Candidates returns the servers of a client's file, for a client that goes on using them and keeps its own rules.
// Their names are not checked against the source's.
func Candidates(into config.Source, file *config.File, shared bool) []Candidate {
	into.Own = true // a connected entry follows the directory in any file
	p := planner{Options: Options{Shared: shared}, into: into}
	client, project := foreign.Owner(Clients(), file.Path)
	if project != "" {
		project = config.Resolved(project)
	}
	found := append(candidatesOf(file, project), projectCandidates(file)...)
	for i := range found {
		found[i].Client = client.Name
		p.place(&found[i], client)
	}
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
