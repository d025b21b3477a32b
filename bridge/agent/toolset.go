package agent

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
)

// A Toolset is a tools array in the making.
type Toolset struct {
	Offers []Offer
	Failed []Failure
	// Instructions is text for the system prompt, or "".
	Instructions string
	// Resources says that a server has resources to read.
	Resources bool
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
	// Decided keeps the bridge from changing Deferred.
	Decided bool
	// Verbatim keeps the bridge from adding to the description.
	Verbatim bool
	// CacheControl is a cache mark of the caller's own.
	CacheControl json.RawMessage
	// Foreign is the whole definition of a tool that the caller runs itself.
	// The other fields are then unset.
	Foreign json.RawMessage
	// Origin is nil if the caller made the offer.
	Origin Origin `json:"-"`
}

// An Origin is the server's tool that an [Offer] was made from. The offer's methods say what each of these gives.
type Origin interface {
	Listed() json.RawMessage
	Invisible() string
	WithReturns(offered *translate.Tool) *translate.Tool
}

// ShowReturns ends the description with the shape of the tool's results, if its server gives one.
func (o *Offer) ShowReturns() {
	if o.Origin != nil {
		o.Tool = o.Origin.WithReturns(o.Tool)
	}
}

// Listed returns the tool as an entry of its server's tools/list, or nil if the caller made the offer.
func (o *Offer) Listed() json.RawMessage {
	if o.Origin == nil {
		return nil
	}
	return o.Origin.Listed()
}

// Invisible returns what the tool's server had written in invisible characters.
func (o *Offer) Invisible() string {
	if o.Origin == nil {
		return ""
	}
	return o.Origin.Invisible()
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

// Deferral says when definitions are sent with defer_loading.
type Deferral int

// DeferIfMany follows the config's threshold, as the loop does.
const (
	DeferNever Deferral = iota
	DeferAlways
	DeferIfMany
)
