package listcache

import (
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// Nothing is shown of a server that has failed, or is too slow.
var Nothing = &session.Listing{Capabilities: json.RawMessage("{}")}

// Shown is what a server's users may take it to have. Its methods return those of the
// notifications that the users are owed. Its owner guards it. The zero value has shown nothing yet.
type Shown struct {
	// listing is nil until there has been one to show, or someone has had to do without.
	listing *session.Listing
	// items are the lists that were shown without asking the server.
	items map[session.Kind][]json.RawMessage
	// justChanged is set if the last refresh found a change, and announced if the server has told of one since.
	justChanged, announced bool
}

// First records a listing unless there has been one.
func (s *Shown) First(listing *session.Listing) {
	if s.listing == nil {
		s.listing = listing
	}
}

// Listing records the listing that users get from now on.
func (s *Shown) Listing(listing *session.Listing) (methods []string) {
	before := s.listing
	s.listing = listing
	if before == nil || before == listing {
		return nil
	}
	if !session.SameTools(listing, before) {
		methods = append(methods, mcp.MethodNotificationToolsListChanged)
	}
	for _, kind := range []session.Kind{session.Prompts, session.Resources} {
		if session.Offers(before, kind) != session.Offers(listing, kind) {
			methods = append(methods, session.ChangeMethod(kind))
		}
	}
	return methods
}

// Announced records that the server has told of a change to its tools.
func (s *Shown) Announced() { s.announced = true }

// Refreshed is [Shown.Listing], but keeps quiet about a server whose definitions differ in every listing.
// Its users would list again for each notification, without end. more says that another refresh is to come.
func (s *Shown) Refreshed(listing *session.Listing, more bool) (methods []string) {
	changed := s.listing != nil && s.listing != listing && !session.SameTools(listing, s.listing)
	if changed && s.justChanged && !s.announced {
		s.listing = listing
	}
	s.justChanged = changed
	s.announced = s.announced && more
	return s.Listing(listing)
}

// Items records a list that users keep while the server is not running.
func (s *Shown) Items(kind session.Kind, items []json.RawMessage) {
	if s.items == nil {
		s.items = make(map[session.Kind][]json.RawMessage)
	}
	s.items[kind] = items
}

// TakeItems returns those lists, for when the server has started and can be asked.
func (s *Shown) TakeItems() map[session.Kind][]json.RawMessage {
	items := s.items
	s.items = nil
	return items
}

// Saved records that users get a snapshot's lists from now on. It may be nil.
func (s *Shown) Saved(snapshot *Snapshot) (methods []string) {
	if snapshot == nil {
		return nil
	}
	methods = s.Listing(snapshot.Listing)
	for kind, before := range s.items {
		if saved, found := snapshot.items[kind]; found && !SameItems(saved.Items, before) {
			s.items[kind] = saved.Items
			methods = append(methods, session.ChangeMethod(kind))
		}
	}
	return lists.Distinct(methods)
}
