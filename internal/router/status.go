package router

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/sandbox"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// holdAll returns c's copy of each of the named servers. Each share must be released.
func (r *Router) holdAll(c *tool.Caller, names []string) []*serverCopy {
	var copies []*serverCopy
	for _, name := range names {
		if held := r.hold(c, name); held != nil {
			copies = append(copies, held)
		}
	}
	return copies
}

// hold returns nil if no MCP server has that name.
func (r *Router) hold(c *tool.Caller, name string) *serverCopy {
	for {
		e := (*r.entries.Load())[name]
		if e == nil {
			return nil
		}
		if held := e.hold(c); held != nil {
			return held
		}
	}
}

// sharesOf returns c's share in each server of its profile, by name. Each must be released.
func (r *Router) sharesOf(c *tool.Caller) []*mcpclient.Server {
	var shares []*mcpclient.Server
	for _, held := range r.holdAll(c, r.Gate.Servers(&tool.Caller{Profile: c.Profile})) {
		shares = append(shares, held.share)
	}
	return shares
}

// Overview describes the copy of each MCP server that was used last, for no caller.
func (r *Router) Overview() []mcpclient.Status {
	all := []mcpclient.Status{}
	entries := *r.entries.Load()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		status := mcpclient.Status{Name: name, State: mcpclient.Idle}
		if share := entries[name].latest(); share != nil {
			status = share.Status()
			share.Release()
		}
		all = append(all, status)
	}
	return all
}

// Status describes c's copy of every MCP server, without waiting for any.
func (r *Router) Status(c *tool.Caller) []mcpclient.Status {
	all := []mcpclient.Status{}
	for _, share := range r.sharesOf(c) {
		all = append(all, share.Status())
		share.Release()
	}
	return all
}

// StartUnlisted begins to start the idle servers whose tools are not known, and reports whether there were any.
func (r *Router) StartUnlisted(c *tool.Caller) (started bool) {
	for _, share := range r.sharesOf(c) {
		if share.Listing() == nil && share.Status().State == mcpclient.Idle {
			share.Start()
			started = true
		}
		share.Release()
	}
	return started
}

// Ping starts every MCP server, and returns the errors of those that do not answer, by name.
func (r *Router) Ping(ctx context.Context, c *tool.Caller) map[string]error {
	var mu sync.Mutex
	failures := make(map[string]error)
	var pinging sync.WaitGroup
	for _, share := range r.sharesOf(c) {
		pinging.Go(func() {
			defer share.Release()
			if err := share.Ping(ctx); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[share.Status().Name] = err
			}
		})
	}
	pinging.Wait()
	return failures
}

// Doubts are what is amiss with a server that works.
type Doubts struct {
	// Edited is its program or script, if that has changed and the old code still runs.
	Edited string
	// StrayKeys are the keys of [Server.Descriptions] that fit no tool.
	StrayKeys []string
	// Typos are in its sandbox's denials.
	Typos []sandbox.Typo
}

// Doubts looks at c's copy of a server.
func (r *Router) Doubts(c *tool.Caller, name string) Doubts {
	held := r.hold(c, name)
	if held == nil {
		return Doubts{}
	}
	defer held.share.Release()
	listing := held.share.Listing()
	doubts := Doubts{Edited: held.share.StopIfEdited()}
	if e := (*r.entries.Load())[name]; e != nil && listing != nil {
		e.mu.Lock()
		confinement := held.resolved.Sandbox
		e.mu.Unlock()
		doubts.Typos = confinement.Typos()
		stray := maps.Clone(e.spec.Descriptions)
		for _, t := range slices.Concat(listing.Tools, listing.AppTools) {
			delete(stray, t.Name)
		}
		doubts.StrayKeys = slices.Sorted(maps.Keys(stray))
	}
	return doubts
}
