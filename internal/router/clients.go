package router

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// ownerFor returns the client if it gets a copy of the entry to itself, else "".
func (e *entry) ownerFor(client string) string {
	if !e.spec.PerClient || client == tool.UnknownClient {
		return ""
	}
	return client
}

// HasPerClient reports whether a server that c sees gives each MCP client a copy.
func (r *Router) HasPerClient(c *tool.Caller) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.Gate.Servers(c), func(name string) bool {
		return r.entries[name] != nil && r.entries[name].spec.PerClient
	})
}

// EndCopies ends the copies that an MCP client has to itself. A later request of that client makes new ones.
func (r *Router) EndCopies(client string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		e.endCopies(client)
	}
}

func (e *entry) endCopies(client string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var kept []*serverCopy
	for _, known := range e.copies {
		if known.choice.client == client {
			known.share.Leave()
		} else {
			kept = append(kept, known)
		}
	}
	e.copies = kept
}
