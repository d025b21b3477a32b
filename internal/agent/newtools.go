package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// offerNewTools adds the tools that a turn's calls have turned on.
func (l *loop) offerNewTools(ctx context.Context, uses []*use) error {
	if !l.keepsHistory || !l.canLoad() {
		return nil
	}
	return l.addDeferred(l.newOffers(ctx, uses))
}

// canLoad reports whether the model has a way to load a deferred tool.
func (l *loop) canLoad() bool {
	offered := l.session.Authority.Offered
	return offered[builtin.SearchTool] || offered[builtin.ReadResultTool]
}

// addDeferred adds tools in the way that keeps the cache and the model's thinking valid.
func (l *loop) addDeferred(offers []Offer) error {
	offered := l.session.Authority.Offered
	if len(offers) == 0 || len(offered)+len(offers) > l.limits.Tools {
		return nil
	}
	var names []string
	for i := range offers {
		offers[i].ShowReturns()
		offers[i].Deferred = true
		names = append(names, offers[i].Name)
	}
	if err := l.addTools(offers); err != nil {
		return err
	}
	why := fmt.Sprintf("%d new tools were added", len(names))
	l.session.Caller.Notify(why)
	return l.addNote(newToolsNote(names, offered[builtin.SearchTool]), why)
}

func (l *loop) addTools(offers []Offer) error {
	if len(offers) == 0 {
		return nil
	}
	for _, offer := range offers {
		l.session.Authority.Offered[offer.Name] = true
		l.deferring = l.deferring || offer.Deferred
	}
	added := (&Toolset{Offers: offers}).Append(nil, false)
	definitions := append(rawjson.List(l.conversation.Tools), rawjson.List(added)...)
	defer l.layOut()
	return l.conversation.Record(EntryTools, rawjson.Array(definitions...))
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
