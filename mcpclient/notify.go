package mcpclient

import (
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// shown is what a server's users may take it to have.
type shown struct {
	// listing is nil until there has been one to show, or someone has had to do without.
	listing *Listing
	// items are the lists that were shown without asking the server.
	items map[Kind][]json.RawMessage
	// justChanged is set if the last refresh found a change, and announced if the server has told of one since.
	justChanged, announced bool
}

// nothing is shown of a server that has failed, or is too slow.
var nothing = &Listing{Capabilities: json.RawMessage("{}")}

// tell passes a notification to every share. The caller holds no lock.
func (s *supervisor) tell(method string, params json.RawMessage) {
	s.mu.Lock()
	users := slices.Clone(s.users)
	s.mu.Unlock()
	for _, user := range users {
		if user.terms.Notify != nil {
			user.terms.Notify(method, params)
		}
	}
}

// announce tells of a changed list, also through the private copies that show it. The caller holds no lock.
func (s *supervisor) announce(method string) {
	s.tell(method, nil)
	for _, private := range s.pool.privateCopies(s) {
		if private.borrows() {
			private.tell(method, nil)
		}
	}
}

// show records the listing that users get from now on, and tells them of a change. The caller holds mu.
func (s *supervisor) show(listing *Listing) {
	before := s.shown.listing
	s.shown.listing = listing
	if before == nil || before == listing {
		return
	}
	if !listing.offersSameTools(before) {
		go s.announce(mcp.MethodNotificationToolsListChanged)
	}
	for _, kind := range []Kind{Prompts, Resources} {
		if before.Capabilities != nil && before.offers(kind) != listing.offers(kind) {
			go s.announce(kinds[kind].changed)
		}
	}
}

// showRefreshed is show, but keeps quiet about a server whose definitions differ in every listing.
// Its users would list again for each notification, without end. The caller holds mu.
func (s *supervisor) showRefreshed(listing *Listing) {
	before := s.shown.listing
	changed := before != nil && before != listing && !listing.offersSameTools(before)
	if changed && s.shown.justChanged && !s.shown.announced {
		s.shown.listing = listing
	}
	s.shown.justChanged = changed
	s.shown.announced = s.shown.announced && s.outdated // the refresh for that is still to come
	s.show(listing)
}

// showFirst is show for a listing that replaces none. The caller holds mu.
func (s *supervisor) showFirst(listing *Listing) {
	if s.shown.listing == nil {
		s.shown.listing = listing
	}
}

// offersSameTools overlooks order and spacing, which differ from run to run and in a saved listing.
func (l *Listing) offersSameTools(other *Listing) bool {
	differs := func(tool *Tool) bool {
		twin := other.byName[tool.Name]
		return twin == nil || !rawjson.Equal(tool.JSON, twin.JSON)
	}
	return len(l.byName) == len(other.byName) &&
		!slices.ContainsFunc(l.Tools, differs) && !slices.ContainsFunc(l.AppTools, differs)
}

// checkShownItems tells users if a server that has just started has other lists
// than they were shown. It has given those before, and they are short. The caller holds mu.
func (s *supervisor) checkShownItems(c *conn) {
	if len(s.shown.items) == 0 {
		return
	}
	lists := s.shown.items
	s.shown.items = make(map[Kind][]json.RawMessage)
	s.work.Go(func() {
		changed := make(map[string]bool)
		for kind, before := range lists {
			if items, err := c.currentItems(c.life, kind); err == nil && !sameItems(before, items) {
				changed[kinds[kind].changed] = true
				s.dropItemsUnless(c, kind, items)
			}
		}
		for method := range changed {
			go s.announce(method)
		}
	})
}

// showSaved goes back to the saved lists when c has been stopped as idle. The caller holds mu.
func (s *supervisor) showSaved(c *conn) {
	if s.saved.listing != nil {
		s.show(s.saved.listing)
	}
	changed := make(map[string]bool)
	for kind, about := range kinds {
		last, asked, _ := c.items.get(kind)
		if !asked {
			continue
		}
		s.shown.items[kind] = last.items
		if saved, found := s.saved.items[kind]; found && !sameItems(saved.Items, last.items) {
			changed[about.changed] = true
		}
	}
	for method := range changed {
		go s.announce(method)
	}
}
