package router

import (
	"context"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// holdAll returns c's copy of each server of its profile, by name. Each must be released.
func (r *Router) holdAll(c *tool.Caller) []*mcpclient.Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	var shares []*mcpclient.Server
	for _, name := range r.Gate.Servers(&tool.Caller{Profile: c.Profile}) {
		if e := r.entries[name]; e != nil {
			shares = append(shares, e.hold(c).share)
		}
	}
	return shares
}

// Status describes c's copy of every MCP server, without waiting for any.
func (r *Router) Status(c *tool.Caller) []mcpclient.Status {
	all := []mcpclient.Status{}
	for _, share := range r.holdAll(c) {
		all = append(all, share.Status())
		share.Release()
	}
	return all
}

// StartUnlisted begins to start the idle servers whose tools are not known, and reports whether there were any.
func (r *Router) StartUnlisted(c *tool.Caller) (started bool) {
	for _, share := range r.holdAll(c) {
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
	for _, share := range r.holdAll(c) {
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
