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

// A Toolset is a tools array in the making.
type Toolset struct {
	Offers []Offer
	Failed []Failure
	// Instructions is text for the system prompt, or "".
	Instructions string

	resources bool
}

// A Failure is a server whose tools are missing from a Toolset.
type Failure struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}

// An Offer is one entry of a tools array.
type Offer struct {
	*translate.Tool
	Server, Original string
	ReadOnly         bool
	Deferred         bool
	// Decided keeps [Agent.Complete] from changing Deferred.
	Decided bool
	// Verbatim keeps [Agent.Complete] from adding to the description.
	Verbatim bool
	// CacheControl is a cache mark of the caller's own.
	CacheControl json.RawMessage
	// Foreign is the whole definition of a tool that the caller runs itself.
	// The other fields are then unset.
	Foreign json.RawMessage

	of *gate.Tool
}

func offerOf(t *gate.Tool) Offer {
	return Offer{Tool: definition.Of(t), Server: t.Server, Original: t.Name, ReadOnly: t.Reads, of: t}
}

// ShowReturns ends the description with the shape of the tool's results, if its server gives one.
func (o *Offer) ShowReturns() {
	if o.of != nil && o.Tool == definition.Of(o.of) { // a caller's own edit stays
		o.Tool = definition.Found(o.of)
	}
}

// Listed returns the tool as an entry of its server's tools/list, or nil if the caller made the offer.
func (o *Offer) Listed() json.RawMessage { return o.subject().JSON }

// Invisible returns what the tool's server had written in invisible characters.
func (o *Offer) Invisible() string { return o.subject().Invisible }

// subject returns the tool as the rules see it.
func (o *Offer) subject() *gate.Tool {
	if o.of == nil { // the caller made the offer
		return gate.Named(o.Server, o.Original)
	}
	return o.of
}

func (s *Toolset) sort() {
	slices.SortFunc(s.Offers, func(a, b Offer) int { return strings.Compare(a.Name, b.Name) })
}

// An offering is what a loop needs to know of the bridge's tools in its tools array.
type offering struct {
	names     map[string]bool
	deferring bool // some are deferred
}

func (s *Toolset) offering() offering {
	offered := offering{names: make(map[string]bool, len(s.Offers))}
	for _, offer := range s.Offers {
		if offer.Foreign == nil {
			offered.names[offer.Name] = true
			offered.deferring = offered.deferring || offer.Deferred
		}
	}
	return offered
}

// offeredIn is [Toolset.offering] for a tools array that was saved.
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

const cacheMark = `{"type":"ephemeral"}`

// JSON returns the tools array, with a cache mark on the last loaded tool.
func (s *Toolset) JSON() json.RawMessage { return s.Append(nil, true) }

// Append appends the tools array, with the bridge's cache mark if mark is true.
func (s *Toolset) Append(dst []byte, mark bool) []byte {
	last, size := -1, 64
	for i, o := range s.Offers {
		size += len(o.Foreign) + 24
		if o.Foreign != nil {
			continue
		}
		size += o.Size()
		if mark && !o.Deferred {
			last = i
		}
	}
	dst = append(slices.Grow(dst, size), '[')
	for i, o := range s.Offers {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case o.Foreign != nil:
			dst = append(dst, o.Foreign...)
		case o.Deferred:
			dst = o.AppendDefinition(dst, `,"defer_loading":true`)
		case o.CacheControl != nil:
			dst = o.AppendDefinition(dst, `,"cache_control":`+string(o.CacheControl))
		case i == last:
			dst = o.AppendDefinition(dst, `,"cache_control":`+cacheMark)
		default:
			dst = o.AppendDefinition(dst, "")
		}
	}
	return append(dst, ']')
}
