package mcpclient

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/listcache"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// snapshot returns the saved lists if they still hold, and are within the share's limits. It looks at files.
func (s *Server) snapshot() *listcache.Snapshot {
	saved := s.sup.saved.Best()
	if !saved.Current() || s.cfg.limits().CheckListing(saved.Listing) != nil || saved.Files != s.cfg.fileStamps() {
		return nil
	}
	s.sup.lock()
	defer s.sup.mu.Unlock()
	s.sup.shown.First(saved.Listing)
	return saved
}

// idleSnapshot is snapshot, but nil unless the saved lists stand for the server.
func (s *Server) idleSnapshot() *listcache.Snapshot {
	if !s.sup.currentPhase().showsSaved() {
		return nil
	}
	return s.snapshot()
}

// idleItems returns the saved entries of a server that is neither up nor down.
func (s *Server) idleItems(kind Kind) (items []json.RawMessage, found bool) {
	saved := s.idleSnapshot()
	if saved == nil {
		return nil, false
	}
	items, found = saved.Items(kind)
	s.sup.lock()
	defer s.sup.mu.Unlock()
	if !found || !s.sup.phase.showsSaved() || s.cfg.limits().CheckItems(kind, items) != nil {
		return nil, false
	}
	s.sup.shown.Items(kind, items)
	return items, true
}

// savedChanged tells the users of an idle copy what another copy has found.
func (s *supervisor) savedChanged() {
	s.lock()
	defer s.mu.Unlock()
	if s.phase == idle {
		s.announce(s.shown.Saved(s.saved.Snapshot()))
	}
}

// showSaved goes back to the saved lists when the server has been stopped as idle. The caller holds mu.
func (s *supervisor) showSaved() {
	for _, kind := range session.Kinds {
		if last, known := s.run.conn.KnownItems(kind); known {
			s.shown.Items(kind, last)
		}
	}
	s.announce(s.shown.Saved(s.saved.Snapshot()))
}

// items returns a running server's list, and saves it if it is one to save.
func (r *run) items(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	items, expires, err := r.conn.Items(ctx, kind)
	if !expires.IsZero() && r.wantsItems(kind) {
		r.sup.saved.SaveItems(kind, SavedItems{Expires: expires.UTC(), Items: items})
	}
	return items, err
}

// wantsItems reports whether the running server's list is one to save. What a call has added may be gone
// after the next start, and in a private copy it is no one else's business.
func (r *run) wantsItems(kind Kind) bool {
	s := r.sup
	s.lock()
	defer s.mu.Unlock()
	saved := s.saved.Snapshot()
	if !r.serving() || !saved.Current() {
		return false
	}
	_, found := saved.Items(kind)
	return !r.usage.called || s.id.private == "" && (!found || !r.conn.ItemsChanged(kind))
}

// checkShownItems tells users if a server that has just started has other lists
// than they were shown. It has given those before, and they are short. The caller holds sup.mu.
func (r *run) checkShownItems() {
	s := r.sup
	shown := s.shown.TakeItems()
	s.work.Go(func() {
		var methods []string
		for kind, before := range shown {
			ctx, cancel := r.Limits().WithinTimeout(r.conn.Context())
			items, err := r.items(ctx, kind)
			cancel()
			if err != nil || listcache.SameItems(before, items) {
				continue
			}
			methods = append(methods, session.ChangeMethod(kind))
			if !r.wantsItems(kind) { // the saved one is wrong, and has not been replaced
				s.saved.SaveItems(kind, SavedItems{})
			}
		}
		s.announce(lists.Distinct(methods))
	})
}

// collectItems saves the lists that no one has asked for, just before the server is stopped. At any
// earlier time, a server that takes one request at a time and is slow to list would hold up calls.
func (r *run) collectItems() {
	const patience = time.Second
	s := r.sup
	nowhere := s.life.Err() != nil && s.pool.opts.Listings == nil
	// A private copy's client has asked for what it wants, and the copy may be ending for a new sign-in.
	if nowhere || s.id.private != "" || r.conn.InFlight() > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(r.conn.Context(), patience)
	defer cancel()
	var fetching sync.WaitGroup
	for _, kind := range session.Kinds {
		if _, known := r.conn.KnownItems(kind); !known && r.wantsItems(kind) {
			fetching.Go(func() { _, _ = r.items(ctx, kind) }) // else a later need starts the server
		}
	}
	fetching.Wait()
}
