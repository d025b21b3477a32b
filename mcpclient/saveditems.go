package mcpclient

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// SavedItems are the entries of one [Kind].
type SavedItems struct {
	Expires time.Time         `json:"expires"`
	Items   []json.RawMessage `json:"items"`
}

func sameItems(a, b []json.RawMessage) bool {
	return slices.EqualFunc(a, b, func(x, y json.RawMessage) bool { return rawjson.Equal(x, y) })
}

// idleItems returns the saved entries of a server that is neither up nor down.
func (s *supervisor) idleItems(cfg Config, kind Kind) (items []json.RawMessage, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.idle() {
		return nil, false
	}
	items, found = s.savedItems(cfg, kind)
	if found {
		s.shown.items[kind] = items
	}
	return items, found
}

// idle reports whether saved lists stand for the server. The caller holds mu.
func (s *supervisor) idle() bool {
	s.noteDeath()
	return s.conn == nil && !s.health.down
}

// savedItems finds nothing in a listing that was saved without capabilities. The caller holds mu.
func (s *supervisor) savedItems(cfg Config, kind Kind) (items []json.RawMessage, found bool) {
	listing := s.savedFor(cfg)
	if listing == nil || listing.Capabilities == nil {
		return nil, false
	}
	if !listing.offers(kind) {
		return nil, true
	}
	saved := s.saved.items[kind]
	return slices.Clip(saved.Items), time.Now().Before(saved.Expires)
}

func (l *Listing) offers(kind Kind) bool {
	return !rawjson.Absent(rawjson.Get(l.Capabilities, kinds[kind].capability))
}

// saveItems adds a list that c has just given to the saved listing.
func (s *supervisor) saveItems(c *conn, kind Kind, list SavedItems) {
	const mostBytes = 1 << 20 // as it is read wherever the tools are shown
	size := 0
	for _, item := range list.Items {
		size += len(item)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != c || !s.wantsItems(c, kind) {
		return
	}
	if size > mostBytes || slices.ContainsFunc(list.Items, s.holdsCredential) || !time.Now().Before(list.Expires) {
		list = SavedItems{}
	}
	old := s.saved.items[kind]
	lastsWell := time.Until(old.Expires) > time.Until(list.Expires)/2 || old.Expires.Equal(list.Expires)
	if lastsWell && !old.Expires.After(list.Expires) && sameItems(old.Items, list.Items) {
		return // not worth a write
	}
	s.replaceItems(c.cfg, kind, list)
}

// replaceItems removes the saved list if the new one is the zero value. The caller holds mu.
func (s *supervisor) replaceItems(cfg Config, kind Kind, list SavedItems) {
	items := make(map[Kind]SavedItems)
	maps.Copy(items, s.saved.items)
	items[kind] = list
	if list.Expires.IsZero() {
		delete(items, kind)
	}
	s.saved.items = items
	if cfg.Serve == nil {
		s.storeSaved()
	}
}

// wantsItems reports whether the running server's list is one to save. What a call has added may be gone
// after the next start, and in a private copy it is no one else's business. The caller holds mu.
func (s *supervisor) wantsItems(c *conn, kind Kind) bool {
	if s.saved.listing == nil || time.Now().After(s.saved.expires) {
		return false
	}
	if !s.usage.called {
		return true
	}
	_, _, changes := c.items.get(kind)
	return s.id.private == "" && (changes == 0 || time.Now().After(s.saved.items[kind].Expires))
}

// dropItemsUnless removes a saved list that has turned out to be wrong, and could not be replaced.
func (s *supervisor) dropItemsUnless(c *conn, kind Kind, right []json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c && !sameItems(s.saved.items[kind].Items, right) {
		s.replaceItems(c.cfg, kind, SavedItems{})
	}
}

// collectItems saves the lists that no one has asked for, just before the server is stopped. At any
// earlier time, a server that takes one request at a time and is slow to list would hold up calls.
func (s *supervisor) collectItems(c *conn) {
	const patience = time.Second
	nowhere := s.life.Err() != nil && s.pool.opts.Listings == nil
	// A private copy's client has asked for what it wants, and the copy may be ending for a new sign-in.
	if nowhere || s.id.private != "" || c.inFlight() > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(c.life, patience)
	defer cancel()
	var fetching sync.WaitGroup
	for _, kind := range []Kind{Prompts, Templates, Resources} {
		_, known, _ := c.items.get(kind)
		s.mu.Lock()
		wanted := s.conn == c && s.wantsItems(c, kind)
		s.mu.Unlock()
		if wanted && !known {
			fetching.Go(func() { _, _ = c.currentItems(ctx, kind) }) // else a later need starts the server
		}
	}
	fetching.Wait()
}
