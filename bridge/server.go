package bridge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/registry"
)

// A server is a configured server while it is in use.
type server struct {
	Server
	client *mcpclient.Server
	shelf  atomic.Pointer[shelf]

	mu      sync.Mutex
	users   int
	drained chan struct{} // made on retirement, closed when the last user leaves
}

func newServer(spec Server, opts mcpclient.Options) *server {
	return &server{Server: spec, client: mcpclient.New(spec.Config, opts)}
}

func (s Server) same(other Server) bool {
	if (s.Serve == nil) != (other.Serve == nil) || fmt.Sprint(s.Broken) != fmt.Sprint(other.Broken) {
		return false
	}
	s.Serve, other.Serve, s.Broken, other.Broken = nil, nil, nil, nil
	return reflect.DeepEqual(s, other)
}

// identity stands for what the server runs or reaches, without showing it.
func (s Server) identity() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", s.Command, s.Args, s.Dir, s.URL))
	return hex.EncodeToString(sum[:12])
}

// hold keeps the server running through a config change. It fails on a retired one.
func (s *server) hold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained != nil {
		return false
	}
	s.users++
	return true
}

func (s *server) release() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 && s.drained != nil {
		close(s.drained)
	}
}

func (s *server) idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.users == 0
}

func (s *server) retire() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained = make(chan struct{}); s.users == 0 {
		close(s.drained)
	}
	return s.drained
}

// A tool is one of a server's, or one of the bridge's own if server is nil.
type tool struct {
	registry.Tool
	server     *server
	remote     *mcpclient.Tool
	definition func() *translate.Tool // translated on first use
	run        func(ctx context.Context, c *Caller, arguments json.RawMessage) (json.RawMessage, error)

	qualified string // server__tool with the tool's own name, however it was changed
	readOnly  bool
	harmless  bool // read-only, and unable to carry data out
	disabled  bool
}

// named returns as much of a tool as the rules look at.
func named(server, original string) *tool {
	return &tool{Tool: registry.Tool{Name: registry.Name(server, original), Server: server, Original: original}, qualified: server + "__" + original}
}

// A shelf is one listing of a server, named for Claude.
type shelf struct {
	*mcpclient.Listing
	server *server
	tools  []*tool
	byName map[string]*tool
}

func (s *server) shelve(listing *mcpclient.Listing) *shelf {
	if listing == nil {
		return &shelf{Listing: new(mcpclient.Listing), server: s}
	}
	if known := s.shelf.Load(); known != nil && known.Listing == listing {
		return known
	}
	sh := &shelf{Listing: listing, server: s, byName: make(map[string]*tool, len(listing.Tools))}
	for _, remote := range listing.Tools {
		t := named(s.Name, remote.Name)
		t.server, t.remote = s, remote
		t.Text = func() (string, string) { return translate.SearchText(remote.JSON) }
		t.definition = sync.OnceValue(func() *translate.Tool { return translate.NewTool(t.Name, remote.JSON) })
		vouched := t.matches(s.ReadOnly)
		t.readOnly, t.harmless = vouched || remote.ReadOnly, vouched || remote.ReadOnly && !remote.OpenWorld
		t.disabled = t.matches(s.Exclude) || s.Include != nil && !t.matches(s.Include)
		if sh.byName[t.Name] == nil {
			sh.tools, sh.byName[t.Name] = append(sh.tools, t), t
		}
	}
	slices.SortFunc(sh.tools, func(a, b *tool) int { return strings.Compare(a.Name, b.Name) }) // once, not in every listing
	s.shelf.Store(sh)
	return sh
}

// A Failure is a server whose tools are missing from a listing.
type Failure struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}

// shelves waits until each server that c sees is up or has failed. A failure
// is an error if c asked for that server by name.
func (st *state) shelves(ctx context.Context, c *Caller) ([]*shelf, []Failure, error) {
	for _, name := range c.Servers {
		if st.server(name) == nil && !c.Tolerant {
			return nil, nil, st.unknownServer(name)
		}
	}
	servers := slices.DeleteFunc(slices.Clone(st.servers), func(s *server) bool { return !c.sees(s.Name) })
	shelves, errs := make([]*shelf, len(servers)), make([]error, len(servers))
	var waiting sync.WaitGroup
	for i, s := range servers {
		if errs[i] = c.stale(s); errs[i] == nil {
			waiting.Go(func() {
				var listing *mcpclient.Listing
				if listing, errs[i] = s.client.Settled(ctx); errs[i] == nil {
					shelves[i] = s.shelve(listing)
				}
			})
		}
	}
	if waiting.Wait(); ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	var failed []Failure
	for i, err := range errs {
		if err == nil {
			continue
		}
		if len(c.Servers) > 0 && !c.Tolerant {
			return nil, nil, fmt.Errorf("server %q failed: %w", servers[i].Name, err)
		}
		failed = append(failed, Failure{servers[i].Name, err.Error()})
	}
	return slices.DeleteFunc(shelves, func(sh *shelf) bool { return sh == nil }), failed, nil
}

// survey is shelves on the current config. It looks again if that changes
// meanwhile, since a replaced server's failure says nothing of its successor.
func (r *Router) survey(ctx context.Context, c *Caller) (*state, []*shelf, []Failure, error) {
	for {
		st := r.state.Load()
		shelves, failed, err := st.shelves(ctx, c)
		if err == nil && failed == nil || st == r.state.Load() {
			for _, f := range failed {
				c.emit(Event{Type: "notice", Text: fmt.Sprintf("server %q is left out: %s (see `mcpbridge status`)", f.Server, f.Error)})
			}
			return st, shelves, failed, err
		}
	}
}
