package mcpclient

import (
	"context"
	"encoding/json"
)

// sharedCopy returns the copy that everyone else uses in place of a private one, or nil.
func (p *Pool) sharedCopy(private *supervisor) *supervisor {
	id := private.id
	if id.private == "" {
		return nil
	}
	id.private = ""
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.servers[id]
}

// privateCopies returns those for which shared is the sharedCopy.
func (p *Pool) privateCopies(shared *supervisor) []*supervisor {
	p.mu.Lock()
	defer p.mu.Unlock()
	var copies []*supervisor
	for id, sup := range p.servers {
		id.private = ""
		if id == shared.id && sup.id.private != "" {
			copies = append(copies, sup)
		}
	}
	return copies
}

// borrows reports whether this is a private copy that shows the lists of the shared one.
func (s *supervisor) borrows() bool {
	if s.id.private == "" {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.idle()
}

// lender returns the shared copy if its lists stand for this one, else nil.
func (s *supervisor) lender() *supervisor {
	if !s.borrows() {
		return nil
	}
	return s.pool.sharedCopy(s)
}

// borrowedListing is nil unless the share is in an idle private copy, and the shared copy has a listing.
func (s *Server) borrowedListing() *Listing {
	shared := s.sup.lender()
	if shared == nil {
		return nil
	}
	shared.mu.Lock()
	listing := shared.savedFor(s.cfg) // first, as it is that of a fresh start
	if listing == nil {
		listing = shared.listing
	}
	shared.mu.Unlock()

	s.sup.mu.Lock()
	defer s.sup.mu.Unlock()
	if listing == nil || !s.sup.idle() {
		return nil
	}
	s.sup.shown.listing = listing
	return listing
}

// borrowedItems is borrowedListing for the other lists.
func (s *Server) borrowedItems(ctx context.Context, kind Kind) (items []json.RawMessage, found bool) {
	shared := s.sup.lender()
	if shared == nil {
		return nil, false
	}
	shared.mu.Lock()
	items, found = shared.savedItems(s.cfg, kind)
	running := shared.conn
	shared.mu.Unlock()
	if !found && running != nil {
		var err error
		items, err = running.currentItems(ctx, kind)
		found = err == nil
	}

	s.sup.mu.Lock()
	defer s.sup.mu.Unlock()
	if !found || !s.sup.idle() {
		return nil, false
	}
	s.sup.shown.items[kind] = items
	return items, true
}

// passOnSaved gives what a private copy has saved to the shared one, which may never run.
func (s *supervisor) passOnSaved() {
	shared := s.pool.sharedCopy(s)
	if shared == nil {
		return
	}
	s.mu.Lock()
	saved := s.saved
	s.mu.Unlock()

	shared.mu.Lock()
	defer shared.mu.Unlock()
	if saved.listing != nil && shared.idle() {
		shared.saved = saved
		shared.show(saved.listing)
	}
}

// restartIfRunning restarts a private copy along with the shared one.
func (s *supervisor) restartIfRunning() {
	s.mu.Lock()
	s.health.forgive()
	s.saved = savedListing{} // it may be for another sign-in
	var user *Server
	if len(s.users) > 0 && (s.conn != nil || s.busy != nil) {
		user = s.users[0]
	}
	s.mu.Unlock()
	if user != nil {
		s.restart(user)
	}
}
