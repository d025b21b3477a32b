package builtin

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// Search is the source of bridge__search_tools.
type Search struct {
	fixedTools
	gate  *gate.Gate
	limit atomic.Int64

	mu     sync.Mutex
	recent []*index // the latest first; they are costly to build
}

// NewSearch returns a search of g's tools.
func NewSearch(g *gate.Gate) *Search {
	return &Search{gate: g, fixedTools: newFixedTools(`{
		"name": "search_tools",
		"description": "Give a tool's name, or keywords for its action and object. ` + SearchAgain + `",
		"inputSchema": {"type": "object", "properties": {"query": {"type": "string"}, "page": {"type": "integer"}},
			"required": ["query"]}}`)}
}

// SearchAgain ends the search tool's description.
const SearchAgain = "If none fits, page 2 lists more matches by name; or try other words."

// Limit sets the most tools that one call loads.
func (s *Search) Limit(matches int) { s.limit.Store(int64(matches)) }

// A Match is a tool that a search has found.
type Match struct {
	Tool  *gate.Tool
	score float64
	exact bool
}

// Rank returns the best tools in view that c may use on that authority, best first.
func (s *Search) Rank(view *gate.View, c *tool.Caller, authority tool.Authority, query string, limit int) []Match {
	index := s.index(view.Catalogs)
	usable := func(entry registry.Tool) bool {
		return authority.Covers(entry.Name) && !s.gate.Denies(c, index.tool(entry))
	}
	var matches []Match
	for _, found := range index.Search(query, limit, usable) {
		matches = append(matches, Match{Tool: index.tool(found.Tool), score: float64(found.Score), exact: found.Exact})
	}
	return matches
}

// Call answers in text. [References] turns that of the first page into what loads the tools.
func (s *Search) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	page, err := pageOf(call.Arguments)
	if err != nil {
		return nil, err
	}
	// A conversation's tools are fixed, so a server that has failed since is no error here.
	view, err := viewFor(ctx, s.gate, call.Caller)
	if err != nil {
		return nil, err
	}
	limit := int(s.limit.Load())
	// One more than the pages hold shows whether another follows.
	wanted := limit + (page-1)*pageSize + 1
	matches := s.Rank(view, call.Caller, call.Authority, rawjson.Text(call.Arguments, "query"), wanted)
	if len(matches) == 0 {
		return tool.TextResult("No tool matches. Try other words, or a server's name."), nil
	}
	loaded := worthLoading(matches[:min(limit, len(matches))])
	if page == 1 {
		return tool.TextResult(loadedTools + strings.Join(loaded, ", ")), nil
	}
	others := slices.DeleteFunc(matches, func(m Match) bool { return slices.Contains(loaded, m.Tool.FullName) })
	return tool.TextResult(pageText(others, page)), nil
}

// worthLoading returns the names of the best match and of some runners-up. A
// loaded definition is paid for on every later turn. So the further a runner-up
// is behind the best match, the smaller it has to be.
func worthLoading(matches []Match) []string {
	const leastShare, runnersUpBytes = 0.5, 10_000
	var names []string
	spent := 0
	for i, match := range matches {
		if i == 0 || match.exact {
			names = append(names, match.Tool.FullName)
			continue
		}
		share := match.score / matches[0].score
		size := definition.Found(match.Tool).Size()
		if share >= leastShare && float64(spent+size) <= runnersUpBytes*math.Pow(share, 4) {
			names = append(names, match.Tool.FullName)
			spent += size
		}
	}
	return names
}

// An index makes some catalogs searchable.
type index struct {
	*registry.Catalog
	catalogs []*gate.Catalog
}

func (x *index) tool(entry registry.Tool) *gate.Tool {
	at := slices.IndexFunc(x.catalogs, func(catalog *gate.Catalog) bool { return catalog.Server == entry.Server })
	return x.catalogs[at].Tool(entry.Name)
}

func (s *Search) index(catalogs []*gate.Catalog) *index {
	const kept = 4
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.recent {
		if slices.Equal(known.catalogs, catalogs) {
			return known
		}
	}
	var entries []registry.Tool
	for _, catalog := range catalogs {
		for _, t := range catalog.Tools {
			entries = append(entries, registry.Tool{
				Name:     t.FullName,
				Server:   t.Server,
				Original: t.Name,
				Text:     func() (string, string) { return translate.SearchText(t.JSON) },
			})
		}
	}
	made := &index{Catalog: registry.New(entries), catalogs: catalogs}
	s.recent = slices.Insert(s.recent[:min(len(s.recent), kept-1)], 0, made)
	return made
}
