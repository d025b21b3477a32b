package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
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

// An Offer is one entry of a tools array.
type Offer struct {
	*translate.Tool
	Server, Original string
	ReadOnly         bool
	Deferred         bool
	// Settled keeps [Router.Complete] from changing Deferred.
	Settled bool
	// CacheControl is a cache mark of the caller's own.
	CacheControl json.RawMessage
	// Foreign is the whole definition of a tool that the caller runs itself.
	// The other fields are then unset.
	Foreign json.RawMessage

	of *tool
}

// Deferral says when definitions are sent with defer_loading.
type Deferral int

// DeferIfMany follows the config's threshold, as the loop does.
const (
	DeferNever Deferral = iota
	DeferAlways
	DeferIfMany
)

// Tools returns the tools that c may use, the bridge's own among them, sorted.
// It waits until every server is up or has failed.
func (r *Router) Tools(ctx context.Context, c *Caller, deferral Deferral) (*Toolset, error) {
	return r.tools(ctx, c, deferral, "")
}

func (r *Router) tools(ctx context.Context, c *Caller, deferral Deferral, forced string) (*Toolset, error) {
	set, err := r.ServerTools(ctx, c)
	if err != nil {
		return nil, err
	}
	r.Complete(set, c, deferral, forced)
	set.sort()
	return set, nil
}

func (s *Toolset) sort() {
	slices.SortFunc(s.Offers, func(a, b Offer) int { return strings.Compare(a.Name, b.Name) })
}

// ServerTools is the first half of [Router.Tools], for a caller that edits the
// set before [Router.Complete] finishes it.
func (r *Router) ServerTools(ctx context.Context, c *Caller) (*Toolset, error) {
	if err := c.checkRules(); err != nil {
		return nil, err
	}
	st, shelves, failed, err := r.survey(ctx, c)
	if err != nil {
		return nil, err
	}
	set := &Toolset{Failed: failed}
	var tools []*tool
	var instructions []string
	for _, sh := range shelves {
		before := len(tools)
		for _, t := range sh.tools {
			if !st.denies(c, t) {
				tools = append(tools, t)
			}
		}
		set.resources = set.resources || sh.Resources && r.resourceGate(c, sh) != Denied
		if text := strings.TrimSpace(sh.Instructions); text != "" && (len(tools) > before || len(sh.tools) == 0) {
			const longest = 16 << 10
			instructions = append(instructions, fmt.Sprintf("Instructions from the MCP server %q:\n%s", sh.server.Name, text[:runeStart(text, longest)]))
		}
	}
	if len(tools) > st.Limits.Tools {
		return nil, fmt.Errorf("the servers have %d tools, over the limit of %d (limits.tools); choose some with --server", len(tools), st.Limits.Tools)
	}
	set.Offers, set.Instructions = offers(tools), strings.Join(instructions, "\n\n")
	set.sort()
	return set, nil
}

// offers translates on every core, which matters the first time.
func offers(tools []*tool) []Offer {
	all := make([]Offer, len(tools), len(tools)+4)
	workers := min(runtime.GOMAXPROCS(0), 1+len(tools)/64)
	var working sync.WaitGroup
	for w := range workers {
		working.Go(func() {
			for i := w; i < len(tools); i += workers {
				all[i] = tools[i].offer()
			}
		})
	}
	working.Wait()
	return all
}

func (t *tool) offer() Offer {
	return Offer{Tool: t.definition(), Server: t.Server, Original: t.Original, ReadOnly: t.readOnly, of: t}
}

func (o *Offer) tool() *tool {
	if o.of == nil { // the caller made the offer
		return named(o.Server, o.Original)
	}
	return o.of
}

// Complete decides which tools are deferred, keeping pinned ones and the one
// named forced loaded, and adds the bridge's own tools where a result can point
// to them. It drops what c may not use.
func (r *Router) Complete(set *Toolset, c *Caller, deferral Deferral, forced string) {
	st := r.state.Load()
	set.Offers = slices.DeleteFunc(set.Offers, func(o Offer) bool { return o.Foreign == nil && st.denies(c, o.tool()) })
	ours := 0
	for _, o := range set.Offers {
		if o.Foreign == nil {
			ours++
		}
	}
	search, readResult, resources := r.own[0], r.own[1], r.own[2:]
	canSearch := !st.denies(c, search)
	deferring := deferral == DeferAlways || deferral == DeferIfMany && !st.NoDefer && ours > st.Limits.DeferAbove
	var servers []string
	for i := range set.Offers {
		o := &set.Offers[i]
		if o.Foreign != nil {
			continue
		}
		if !o.Settled {
			o.Deferred = deferring && canSearch && !o.tool().matches(st.Pinned)
		}
		if o.Deferred = o.Deferred && o.Name != forced; o.Deferred && !slices.Contains(servers, o.Server) {
			servers = append(servers, o.Server)
		}
	}
	var own []*tool
	if ours > 0 || set.resources {
		own = append(own, readResult)
	}
	if set.resources {
		own = append(own, resources...)
	}
	for _, t := range own {
		if !st.denies(c, t) {
			set.Offers = append(set.Offers, t.offer())
		}
	}
	if servers != nil && canSearch {
		where := "More tools, from these servers, are loaded by searching: " + strings.Join(servers, ", ") + "."
		offer, definition := search.offer(), *search.definition()
		definition.Description, offer.Tool = rawjson.String(where+" "+rawjson.Text(definition.Description)), &definition
		set.Offers = append(set.Offers, offer)
		set.Instructions = strings.TrimSpace(where + " Use " + SearchTool + " before you say that you cannot do something.\n\n" + set.Instructions)
	}
}

const cacheMark = `{"type":"ephemeral"}`

// JSON returns the tools array, with a cache mark on the last loaded tool.
func (s *Toolset) JSON() json.RawMessage { return s.Append(nil, true) }

// Append appends the tools array, with the bridge's cache mark if mark is true.
func (s *Toolset) Append(dst []byte, mark bool) []byte {
	last, size := -1, 64
	for i, o := range s.Offers {
		if size += len(o.Foreign) + 24; o.Foreign == nil {
			size += o.Size()
		}
		if mark && o.Foreign == nil && !o.Deferred {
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
