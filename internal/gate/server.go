package gate

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// An Entry is a server of the config, of which callers may get different copies.
type Entry interface {
	// Lease returns c's copy, which is kept going through a change of config
	// until release is called. The server is nil once the entry has been retired.
	Lease(c *tool.Caller) (server *Server, release func())
}

// A Server is a source of tools under a name, with the user's word on them.
type Server struct {
	Name   string
	Source tool.Source
	// Identity stands for what the source runs or reaches. A remembered answer holds for that alone.
	Identity string
	// Confinement stands for its sandbox.
	Confinement string
	// ReadOnly globs vouch for tools, whatever their annotations say.
	ReadOnly []string
	// Include, if not nil, and Exclude are globs that choose the tools that exist.
	Include, Exclude []string
	// Folders, if set, is [policy.Place.Folders].
	Folders func() []string
	// Parallel lets any of its calls overlap their neighbours in a turn.
	Parallel bool
	// PerClient says that even its reads are about what its caller has set up, such as an open page.
	PerClient bool

	latest atomic.Pointer[Catalog]
}

// Lease makes a Server an [Entry] that is the same for every caller.
func (s *Server) Lease(*tool.Caller) (*Server, func()) { return s, func() {} }

// A Starter is a source that can begin to get ready before it is called.
type Starter interface{ Start() }

// A Hurrier is a source that can do with an old listing, or fail with [ErrSlow], once its start has taken patience.
type Hurrier interface {
	ListWithin(ctx context.Context, patience time.Duration) (*tool.Listing, error)
}

// A Tool is a source's tool under the name by which callers know it.
type Tool struct {
	tool.Tool
	// FullName is server__tool, or a cleaned form of that.
	FullName string
	Server   string
	// Reads is true if the tool says that it is read-only, or the user vouches for that.
	Reads bool
	// Memo is for the layer above to keep what it has worked out from the tool.
	Memo atomic.Value

	judged   policy.Tool
	harmless bool // read-only, and unable to carry data out
	owner    *Server
	digest   atomic.Uint64
}

var seed = maphash.MakeSeed()

// Digest stands for the tool's name and definition, however that is spelled.
func (t *Tool) Digest() uint64 {
	if t.digest.Load() == 0 {
		t.digest.Store(maphash.String(seed, t.FullName+string(rawjson.Canonical(t.JSON))))
	}
	return t.digest.Load()
}

// Named returns as much of a tool as the rules look at.
func Named(server, name string) *Tool {
	t := &Tool{Tool: tool.Tool{Name: name}, FullName: registry.Name(server, name), Server: server}
	t.judged = policy.Tool{Server: server, Name: name, FullName: t.FullName}
	return t
}

// A Catalog is one listing of a server. It never changes.
type Catalog struct {
	Server  string
	Listing *tool.Listing
	// Tools are sorted by their full names.
	Tools []*Tool
	// AppTools are as in [tool.Listing].
	AppTools []*Tool

	owner  *Server
	byName map[string]*Tool
}

// Identity is that of the catalog's [Server].
func (c *Catalog) Identity() string { return c.owner.Identity }

// Tool returns the tool with that full name, or nil.
func (c *Catalog) Tool(fullName string) *Tool { return c.byName[fullName] }

var nothing = new(tool.Listing)

// catalog lists the server's tools. The catalog is empty if nothing is at hand.
func (g *Gate) catalog(ctx context.Context, s *Server, need tool.Need) (*Catalog, error) {
	return g.catalogOf(s, func() (*tool.Listing, error) { return s.Source.List(ctx, need) })
}

func (g *Gate) catalogOf(s *Server, list func() (*tool.Listing, error)) (*Catalog, error) {
	var listing *tool.Listing
	err := panics.Catch(&g.opts.Log, func() (err error) {
		listing, err = list()
		return err
	})
	if err != nil {
		return nil, err
	}
	if listing == nil {
		return s.newCatalog(nothing), nil
	}
	catalog := s.latest.Load()
	if catalog == nil || catalog.Listing != listing {
		catalog = s.newCatalog(listing)
		s.latest.Store(catalog)
	}
	return catalog, nil
}

func (s *Server) newCatalog(listing *tool.Listing) *Catalog {
	catalog := &Catalog{Server: s.Name, Listing: listing, owner: s, byName: make(map[string]*Tool, len(listing.Tools))}
	for _, listed := range listing.Tools {
		t := s.newTool(listed)
		if catalog.byName[t.FullName] == nil {
			catalog.Tools = append(catalog.Tools, t)
			catalog.byName[t.FullName] = t
		}
	}
	for _, listed := range listing.AppTools {
		catalog.AppTools = append(catalog.AppTools, s.newTool(listed))
	}
	slices.SortFunc(catalog.Tools, func(a, b *Tool) int { return strings.Compare(a.FullName, b.FullName) })
	return catalog
}

func (s *Server) newTool(listed tool.Tool) *Tool {
	t := Named(s.Name, listed.Name)
	vouched := t.Matches(s.ReadOnly)
	t.Tool = listed
	t.Reads = vouched || listed.ReadOnly
	_, composes := s.Source.(Composer)
	t.harmless = composes || vouched || listed.ReadOnly && !listed.OpenWorld
	t.judged.Listed = listed.JSON
	t.judged.Include = s.Include
	t.judged.Exclude = s.Exclude
	t.owner = s
	return t
}
