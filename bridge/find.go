package bridge

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/registry"
)

// find waits for the tool's own server only, and returns with that server held.
func (r *Router) find(ctx context.Context, c *Caller, name string) (*tool, error) {
	if err := c.checkRules(); err != nil {
		return nil, err
	}
	st := r.state.Load()
	for _, t := range r.own {
		if t.Name == name {
			return t, nil
		}
	}
	for _, s := range st.servers {
		if !registry.Owns(s.Name, name) || !c.sees(s.Name) {
			continue
		}
		if !s.hold() {
			return r.find(ctx, c, name)
		}
		t, err := s.find(ctx, c, name)
		if t != nil {
			return t, nil
		}
		if s.release(); err != nil {
			return nil, &mcpclient.CallError{Server: s.Name, Err: err}
		}
	}
	return nil, r.UnknownTool(ctx, c, name)
}

func (s *server) find(ctx context.Context, c *Caller, name string) (*tool, error) {
	if err := c.stale(s); err != nil {
		return nil, err
	}
	if t := s.shelve(s.client.Listing()).byName[name]; t != nil {
		return t, nil
	}
	listing, err := s.client.Ready(ctx)
	return s.shelve(listing).byName[name], err
}

// UnknownTool returns the error for a name that c cannot use, with the nearest that it can.
func (r *Router) UnknownTool(ctx context.Context, c *Caller, name string) error {
	if c.loop != nil && c.loop.offered[name] {
		return Usagef("%s is gone: its server was removed, or no longer has it", name)
	}
	st := r.state.Load()
	// Servers that are still starting get a moment to improve the suggestion.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var shelves []*shelf
	owned := slices.ContainsFunc(st.servers, func(s *server) bool { return registry.Owns(s.Name, name) })
	for _, s := range st.servers {
		if !c.sees(s.Name) {
			continue
		}
		if !owned && s.client.Status().State == mcpclient.Starting {
			_, _ = s.client.Ready(ctx)
		}
		if listing := s.client.Listing(); listing != nil {
			shelves = append(shelves, s.shelve(listing))
		}
	}
	catalog := r.catalogs.get(shelves)
	if nearest := catalog.Nearest(name, catalog.visible(st, c)); nearest != nil {
		return Usagef("no tool is named %q; did you mean %s?", name, strings.Join(nearest, " or "))
	}
	return Usagef("no tool is named %q, nor anything like it; see the list of tools", name)
}
