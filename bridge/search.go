package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// Search returns the best tools for query, best first. A limit of 0 is the config's.
func (r *Router) Search(ctx context.Context, c *Caller, query string, limit int) (*Toolset, error) {
	if strings.TrimSpace(query) == "" || limit < 0 {
		return nil, Usagef("a search needs a query, such as a few words for what the tool does, and a limit above 0")
	}
	st, shelves, failed, err := r.survey(ctx, c)
	if err != nil {
		return nil, err
	}
	catalog := r.catalogs.get(shelves)
	set := &Toolset{Failed: failed}
	for _, match := range catalog.Search(query, cmp.Or(limit, st.Limits.SearchResults), catalog.visible(st, c)) {
		set.Offers = append(set.Offers, catalog.tool(match.Tool).offer())
	}
	return set, nil
}

// SearchTool is the name of the tool that loads deferred ones.
const SearchTool = Reserved + "__search_tools"

const loadedTools = "Loaded tools: "

// searchTools answers in text, which [References] turns into what loads the tools.
func (r *Router) searchTools(ctx context.Context, c *Caller, arguments json.RawMessage) (json.RawMessage, error) {
	// A conversation's tools are fixed, so a server that failed since is no error here.
	st, shelves, _, err := r.survey(ctx, &Caller{Env: c.Env, Servers: c.Servers, Tolerant: true})
	if err != nil {
		return nil, err
	}
	catalog := r.catalogs.get(shelves)
	var names []string
	matches := catalog.Search(rawjson.Text(arguments, "query"), st.Limits.SearchResults, catalog.visible(st, c))
	// A loaded definition is paid for on every later turn. So the further a
	// runner-up is behind the best match, the smaller it has to be.
	const leastShare, runnersUpBytes = 0.5, 10_000
	spent := 0
	for i, match := range matches {
		if share, size := match.Score/matches[0].Score, catalog.tool(match.Tool).definition().Size(); i == 0 || match.Exact {
			names = append(names, match.Name)
		} else if share >= leastShare && float64(spent+size) <= runnersUpBytes*math.Pow(share, 4) {
			names, spent = append(names, match.Name), spent+size
		}
	}
	if names == nil {
		return textResult("No tool matches. Try other words, or a server's name.", false), nil
	}
	return textResult(loadedTools+strings.Join(names, ", "), false), nil
}

// References returns the tool_reference blocks that a search's text stands for,
// or nil for other text. [ReferenceText] is its inverse.
func References(text string) []json.RawMessage {
	names, found := strings.CutPrefix(text, loadedTools)
	if !found {
		return nil
	}
	var blocks []json.RawMessage
	for name := range strings.SplitSeq(names, ", ") {
		blocks = append(blocks, append(rawjson.AppendString([]byte(`{"type":"tool_reference","tool_name":`), name), '}'))
	}
	return blocks
}

// ReferenceText returns the text for a list of tool_reference blocks, or "" for other blocks.
func ReferenceText(blocks []json.RawMessage) string {
	if len(blocks) == 0 || rawjson.Text(blocks[0], "type") != "tool_reference" {
		return ""
	}
	names := make([]string, len(blocks))
	for i, block := range blocks {
		names[i] = rawjson.Text(block, "tool_name")
	}
	return loadedTools + strings.Join(names, ", ")
}

// A catalog makes some shelves searchable.
type catalog struct {
	*registry.Catalog
	shelves []*shelf
}

func (c *catalog) tool(entry registry.Tool) *tool {
	return c.shelves[slices.IndexFunc(c.shelves, func(sh *shelf) bool { return sh.server.Name == entry.Server })].byName[entry.Name]
}

func (c *catalog) visible(st *state, caller *Caller) func(registry.Tool) bool {
	return func(entry registry.Tool) bool {
		return !st.denies(caller, c.tool(entry)) && (caller.loop == nil || caller.loop.offered[entry.Name])
	}
}

// A catalogCache keeps the last few catalogs, whose indexes are costly to build.
type catalogCache struct {
	mu     sync.Mutex
	recent []*catalog
}

func (cc *catalogCache) get(shelves []*shelf) *catalog {
	const kept = 4
	cc.mu.Lock()
	defer cc.mu.Unlock()
	for _, c := range cc.recent {
		if slices.Equal(c.shelves, shelves) {
			return c
		}
	}
	var entries []registry.Tool
	for _, sh := range shelves {
		for _, t := range sh.tools {
			entries = append(entries, t.Tool)
		}
	}
	c := &catalog{registry.New(entries), shelves}
	cc.recent = slices.Insert(cc.recent[:min(len(cc.recent), kept-1)], 0, c)
	return c
}
