package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// Tools returns the tools that c may use, the bridge's own among them, sorted.
// It waits until every server has a listing or has failed.
func (a *Agent) Tools(ctx context.Context, c *tool.Caller, deferral Deferral) (*Toolset, error) {
	view, err := a.gate.StrictView(ctx, c, tool.ToShow)
	if err != nil {
		return nil, err
	}
	return a.toolsIn(view, c, deferral, "")
}

func (a *Agent) toolsIn(view *gate.View, c *tool.Caller, deferral Deferral, forced string) (*Toolset, error) {
	set, err := a.ServerTools(c, view)
	if err != nil {
		return nil, err
	}
	a.Complete(set, c, deferral, forced)
	sortOffers(set)
	return set, nil
}

// Asks reports whether a model's call to the tool needs approval, where its arguments meet no rule.
func (a *Agent) Asks(c *tool.Caller, o Offer) bool {
	return o.Origin != nil && a.gate.Asks(c, subject(&o))
}

// Search returns the best tools for query, best first. A limit of 0 is the config's.
func (a *Agent) Search(ctx context.Context, c *tool.Caller, query string, limit int) (*Toolset, error) {
	if strings.TrimSpace(query) == "" || limit < 0 {
		return nil, tool.Usagef("a search needs a query, such as a few words for what the tool does, and a limit above 0")
	}
	view, err := a.gate.StrictView(ctx, c, tool.ToShow)
	if err != nil {
		return nil, err
	}
	set := &Toolset{Failed: reportFailures(c, view)}
	limit = cmp.Or(limit, a.settings.Load().Limits.SearchResults)
	for _, match := range a.search.Rank(view, c, direct, query, limit) {
		offer := offerOf(match.Tool)
		offer.ShowReturns()
		set.Offers = append(set.Offers, offer)
	}
	return set, nil
}

func reportFailures(c *tool.Caller, view *gate.View) []Failure {
	var failures []Failure
	for _, failed := range view.Failed {
		failures = append(failures, Failure{Server: failed.Server, Error: failed.Err.Error()})
		more := advice.Pick(" (see `mcpbridge status`)", "")
		c.Notify(fmt.Sprintf("server %q is left out: %v%s", failed.Server, failed.Err, more))
	}
	return failures
}

// ServerTools is the first half of [Agent.Tools], for a caller that edits the
// set before [Agent.Complete] finishes it.
func (a *Agent) ServerTools(c *tool.Caller, view *gate.View) (*Toolset, error) {
	set := &Toolset{Failed: reportFailures(c, view)}
	var tools []*gate.Tool
	for _, catalog := range view.Catalogs {
		for _, t := range catalog.Tools {
			if !a.gate.Denies(c, t) {
				tools = append(tools, t)
			}
		}
		set.Resources = set.Resources || a.gate.HasResources(c, catalog)
	}
	if most := a.settings.Load().Limits.Tools; len(tools) > most {
		return nil, fmt.Errorf("the servers have %d tools, over the limit of %d (limits.tools); choose some with %s",
			len(tools), most, advice.Pick("--server", "Caller.Servers"))
	}
	offers, err := a.offers(tools)
	if err != nil {
		return nil, err
	}
	set.Offers = offers
	set.Instructions = a.Instructions(c, view.Catalogs)
	sortOffers(set)
	return set, nil
}

func instructionsOf(catalog *gate.Catalog) string {
	const longest = 16 << 10
	text := strings.TrimSpace(catalog.Listing.Instructions)
	if text == "" {
		return ""
	}
	text = text[:safetext.RuneStart(text, longest)]
	return fmt.Sprintf("Instructions from the MCP server %q:\n%s", catalog.Server, text)
}

// offers translates on every core, which matters the first time.
func (a *Agent) offers(tools []*gate.Tool) ([]Offer, error) {
	const builtins, worthAWorker = 5, 64
	all := make([]Offer, len(tools), len(tools)+builtins)
	workers := min(runtime.GOMAXPROCS(0), 1+len(tools)/worthAWorker)
	errs := make([]error, workers)
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			errs[worker] = panics.Catch(&a.opts.Log, func() error {
				for i := worker; i < len(tools); i += workers {
					all[i] = offerOf(tools[i])
				}
				return nil
			})
		})
	}
	working.Wait()
	return all, errors.Join(errs...)
}

// Complete drops what c may not use, decides which tools are deferred, and adds
// the bridge's own tools where a result can point to them. Pinned tools and the
// one named forced stay loaded.
func (a *Agent) Complete(set *Toolset, c *tool.Caller, deferral Deferral, forced string) {
	set.Offers = slices.DeleteFunc(set.Offers, func(o Offer) bool {
		return o.Foreign == nil && a.gate.Denies(c, subject(&o))
	})
	ours := 0
	for _, o := range set.Offers {
		if o.Foreign == nil {
			ours++
		}
	}
	settings := a.settings.Load()
	search := a.usableBuiltin(c, builtin.SearchTool)
	many := !settings.NoDefer && ours > settings.Limits.DeferAbove
	deferring := search != nil && (deferral == DeferAlways || deferral == DeferIfMany && many)
	deferredServers := deferTools(set, deferring, settings.Pinned, forced)

	var own []string
	if ours > 0 || set.Resources {
		own = append(own, builtin.ReadResultTool)
	}
	if ours > 0 && deferral != DeferNever {
		own = append(own, builtin.ScriptTool)
	}
	if set.Resources {
		own = append(own, builtin.ListResourcesTool, builtin.ReadResourceTool)
	}
	for _, name := range own {
		if t := a.usableBuiltin(c, name); t != nil {
			set.Offers = append(set.Offers, offerOf(t))
		}
	}
	if deferredServers != nil && search != nil {
		offerSearch(set, search, deferredServers)
	}
}

func (a *Agent) usableBuiltin(c *tool.Caller, name string) *gate.Tool {
	t := a.gate.Builtin(name)
	if t == nil || a.gate.Denies(c, t) {
		return nil
	}
	return t
}

// deferTools returns the servers that have a deferred tool.
func deferTools(s *Toolset, deferring bool, pinned []string, forced string) []string {
	var servers []string
	for i := range s.Offers {
		o := &s.Offers[i]
		if o.Foreign != nil {
			continue
		}
		if !o.Decided {
			o.Deferred = deferring && !subject(o).Matches(pinned)
		}
		if o.Name == forced {
			o.Deferred = false
		}
		if o.Deferred && !o.Verbatim {
			o.ShowReturns() // it costs nothing until the tool is loaded
		}
		if o.Deferred && !slices.Contains(servers, o.Server) {
			servers = append(servers, o.Server)
		}
	}
	return servers
}

// offerSearch adds the search tool, and tells the model where it has something to find.
func offerSearch(s *Toolset, search *gate.Tool, servers []string) {
	where := "More tools, from these servers, are loaded by searching: " + strings.Join(servers, ", ") + "."
	offer := offerOf(search)
	offer.Tool = &translate.Tool{
		Name:        offer.Name,
		Description: rawjson.String(where + " " + rawjson.Text(offer.Description)),
		Schema:      offer.Schema,
	}
	s.Offers = append(s.Offers, offer)
	urging := where + " Use " + builtin.SearchTool + " before you say that you cannot do something."
	s.Instructions = strings.TrimSpace(urging + "\n\n" + s.Instructions)
}
