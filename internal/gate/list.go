package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A View is the servers that a caller sees, denied tools included; see [Gate.Denies].
type View struct {
	Catalogs []*Catalog
	// Failed are the servers that could not be listed.
	Failed []Failure
}

// A Failure is a server whose tools are missing from a View.
type Failure struct {
	Server string
	Err    error
}

func (f Failure) Error() string { return fmt.Sprintf("server %q failed: %v", f.Server, f.Err) }

func (f Failure) Unwrap() error { return f.Err }

// View waits until each server that c sees has a listing or has failed.
func (g *Gate) View(ctx context.Context, c *tool.Caller, need tool.Need) (*View, error) {
	for {
		if err := g.Check(c); err != nil {
			return nil, err
		}
		st := g.state.Load()
		view := g.listAll(ctx, c, st.seenBy(c), need)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// A replaced server's failure says nothing of its successor.
		if view.Failed == nil || st == g.state.Load() {
			return view, nil
		}
	}
}

// ViewWithin is [Gate.View], but a server whose start takes longer than patience has its last listing, or has failed.
func (g *Gate) ViewWithin(ctx context.Context, c *tool.Caller, patience time.Duration) (*View, error) {
	if err := g.Check(c); err != nil {
		return nil, err
	}
	view := g.listEach(c, g.Servers(c), func(s *Server) (*Catalog, error) {
		if source, hurries := s.Source.(Hurrier); hurries {
			return g.catalogOf(s, func() (*tool.Listing, error) { return source.ListWithin(ctx, patience) })
		}
		return g.catalog(ctx, s, tool.ToShow)
	})
	return view, context.Cause(ctx)
}

// UsualPatience is what suits most callers of [Gate.ViewWithin].
const UsualPatience = 5 * time.Second

// ErrSlow is the failure of a server that [Gate.ViewWithin] did not wait for.
var ErrSlow = errors.New("it is still starting")

// StrictView is [Gate.View], but fails if c has named a server that is unknown or has failed.
func (g *Gate) StrictView(ctx context.Context, c *tool.Caller, need tool.Need) (*View, error) {
	if err := g.CheckServers(c); err != nil {
		return nil, err
	}
	view, err := g.View(ctx, c, need)
	if err != nil {
		return nil, err
	}
	if len(c.Servers) > 0 && view.Failed != nil {
		return nil, view.Failed[0]
	}
	return view, nil
}

func (g *Gate) listAll(ctx context.Context, c *tool.Caller, names []string, need tool.Need) *View {
	if c.AtHand {
		need = tool.AtHand
	}
	return g.listEach(c, names, func(s *Server) (*Catalog, error) { return g.catalog(ctx, s, need) })
}

func (g *Gate) listEach(c *tool.Caller, names []string, list func(*Server) (*Catalog, error)) *View {
	catalogs := make([]*Catalog, len(names))
	errs := make([]error, len(names))
	var listing sync.WaitGroup
	for i, name := range names {
		listing.Go(func() {
			server, release := g.lease(c, name)
			if server == nil {
				return
			}
			defer release()
			defer g.reportStart(c, server)()
			catalogs[i], errs[i] = list(server)
		})
	}
	listing.Wait()
	view := &View{Catalogs: slices.DeleteFunc(catalogs, func(catalog *Catalog) bool { return catalog == nil })}
	for i, err := range errs {
		if err != nil {
			view.Failed = append(view.Failed, Failure{Server: names[i], Err: err})
		}
	}
	return view
}

// Builtin returns one of the bridge's own tools by its full name, or nil.
func (g *Gate) Builtin(fullName string) *Tool {
	for _, t := range g.builtins() {
		if t.FullName == fullName {
			return t
		}
	}
	return nil
}

func (g *Gate) builtins() []*Tool {
	var tools []*Tool
	for _, server := range g.state.Load().Builtins {
		if catalog, err := g.catalog(context.Background(), server, tool.AtHand); err == nil {
			tools = append(tools, catalog.Tools...)
		}
	}
	return tools
}
