package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// loadAll is DeferNever in the bridge's own loop, which has scripts all the same.
const loadAll = DeferIfMany + 1

// An origin is a gate's tool behind an Offer.
type origin struct{ tool *gate.Tool }

func (o origin) Listed() json.RawMessage { return o.tool.JSON }
func (o origin) Invisible() string       { return o.tool.Invisible }

func (o origin) WithReturns(offered *translate.Tool) *translate.Tool {
	if offered != definition.Of(o.tool) { // a caller's own edit stays
		return offered
	}
	return definition.Found(o.tool)
}

func offerOf(t *gate.Tool) Offer {
	return Offer{Tool: definition.Of(t), Server: t.Server, Original: t.Name, ReadOnly: t.Reads, Origin: origin{t}}
}

// subject returns the tool as the rules see it.
func subject(o *Offer) *gate.Tool {
	if from, ok := o.Origin.(origin); ok {
		return from.tool
	}
	return gate.Named(o.Server, o.Original) // the caller made the offer
}

func sortOffers(s *Toolset) {
	slices.SortFunc(s.Offers, func(a, b Offer) int { return strings.Compare(a.Name, b.Name) })
}

// An offering is what a loop needs to know of the bridge's tools in its tools array.
type offering struct {
	names     map[string]bool
	deferring bool // some are deferred
}

func offeringOf(s *Toolset) offering {
	offered := offering{names: make(map[string]bool, len(s.Offers))}
	for _, offer := range s.Offers {
		if offer.Foreign == nil {
			offered.names[offer.Name] = true
			offered.deferring = offered.deferring || offer.Deferred
		}
	}
	return offered
}

// offeredIn is [offeringOf] for a tools array that was saved.
func offeredIn(tools json.RawMessage) offering {
	offered := offering{names: make(map[string]bool)}
	for definition := range rawjson.Items(tools) {
		if fields := rawjson.Parse(definition); fields.Get("type") == nil { // else it is the API's own
			offered.names[fields.Text("name")] = true
			offered.deferring = offered.deferring || rawjson.Bool(fields.Get("defer_loading"))
		}
	}
	return offered
}
