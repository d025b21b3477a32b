package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// offerNewTools adds the tools that a turn's calls have turned on. They are
// deferred, since that keeps the cache and the model's thinking valid.
func (l *loop) offerNewTools(ctx context.Context, uses []*use) error {
	offered := l.session.Authority.Offered
	if !l.keepsHistory || !offered[builtin.SearchTool] && !offered[builtin.ReadResultTool] {
		return nil
	}
	offers := l.newOffers(ctx, uses)
	c := l.conversation
	var definitions []json.RawMessage
	var names []string
	for _, offer := range offers {
		offer.ShowReturns()
		definitions = append(definitions, offer.AppendDefinition(nil, `,"defer_loading":true`))
		names = append(names, offer.Name)
	}
	if names == nil || len(offered)+len(names) > l.limits.Tools {
		return nil
	}
	if err := c.record(EntryTools, rawjson.Array(append(rawjson.List(c.Tools), definitions...)...)); err != nil {
		return err
	}
	for _, name := range names {
		offered[name] = true
	}
	l.deferring = true
	note := translate.TextBlock(newToolsNote(names, offered[builtin.SearchTool]))
	why := fmt.Sprintf("%d new tools were added", len(names))
	_, err := c.rewrite(len(c.Messages)-1, why, func(_ int, results []json.RawMessage) []json.RawMessage {
		return append(results, note)
	})
	l.session.Caller.Notify(why)
	l.layOut()
	return err
}

// newOffers looks only at the servers that were called, and only at listings that it has not seen.
func (l *loop) newOffers(ctx context.Context, uses []*use) []Offer {
	var servers []string
	for _, u := range uses {
		servers = append(servers, u.servers...)
	}
	called := *l.session.Caller
	called.Servers = lists.Distinct(servers)
	if called.Servers == nil {
		return nil
	}
	view, err := l.agent.gate.View(ctx, &called, tool.ToShow)
	if err != nil {
		return nil // the run was cancelled
	}
	var offers []Offer
	for _, catalog := range view.Catalogs {
		if l.catalogs[catalog.Server] == catalog {
			continue
		}
		l.catalogs[catalog.Server] = catalog
		for _, t := range catalog.Tools {
			if !l.session.Authority.Covers(t.FullName) && !l.agent.gate.Denies(&called, t) {
				offers = append(offers, offerOf(t))
			}
		}
	}
	return offers
}

// newToolsNote cannot name the search tool where the conversation began without it: adding that would break the cache.
func newToolsNote(names []string, searchable bool) string {
	const mostNamed = 100
	list := safetext.FirstFew(names, mostNamed)
	how := builtin.SearchTool
	if !searchable {
		how = fmt.Sprintf(`%s and the id "%sNAME"`, builtin.ReadResultTool, builtin.LoadPrefix)
	}
	return fmt.Sprintf("[New tools: %s. Load one with %s.]", list, how)
}

// originOf returns the server and own name of a tool, as far as they are still known.
func (l *loop) originOf(name string) builtin.Origin {
	server, own, _ := strings.Cut(name, "__")
	if catalog := l.catalogs[server]; catalog != nil && catalog.Tool(name) != nil {
		own = catalog.Tool(name).Name
	}
	return builtin.Origin{Server: server, Tool: own}
}
