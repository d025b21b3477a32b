package mcpclient

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// usage is what decides when a running server is stopped as idle.
type usage struct {
	last    time.Time
	called  bool
	writers map[any]bool // by ShareOptions.Owner
}

var errIdle = errors.New("it was idle")

// noteUse records a call that is about to be sent.
func (r *run) noteUse(user *Server, call *Call) {
	r.sup.lock()
	defer r.sup.mu.Unlock()
	r.usage.called = true
	if call.ReadOnly {
		return
	}
	if r.usage.writers == nil {
		r.usage.writers = make(map[any]bool)
	}
	r.usage.writers[user.options.Owner] = true
}

// unused reports whether the server is up, and could be stopped without anyone's loss. The caller holds sup.mu.
func (r *run) unused() bool {
	s := r.sup
	needs := func(user *Server) bool { return user.holds+user.waiting > 0 || r.usage.writers[user.options.Owner] }
	needed := len(s.subscriptions) > 0 || slices.ContainsFunc(s.users, needs)
	return r.serving() && r.current() && !needed && r.conn.InFlight() == 0
}

// idleLimit is the longest of the users', but short for a process that has done all that it was started for:
// its saved listing stands for it, and no call is expected. The caller holds sup.mu.
func (r *run) idleLimit() (limit time.Duration) {
	const onlyListed = 10 * time.Second
	s := r.sup
	expected := false
	for _, user := range s.users {
		limit = max(limit, user.cfg.Idle)
		expected = expected || len(user.expected) > 0
	}
	saved := s.pool.opts.Listings != nil && s.saved.Snapshot().Current()
	if r.usage.called || expected || !saved || r.conn.PID() == 0 {
		return limit
	}
	return min(limit, onlyListed)
}

// Expect says that who may call at any moment, until [Server.Forget].
// A server that has only been listed then keeps running for its whole Idle time.
func (s *Server) Expect(who string) {
	s.sup.lock()
	defer s.sup.mu.Unlock()
	if s.expected == nil {
		s.expected = make(map[string]bool)
	}
	s.expected[who] = true
}

// Forget undoes [Server.Expect].
func (s *Server) Forget(who string) {
	s.sup.lock()
	defer s.sup.mu.Unlock()
	delete(s.expected, who)
}

// untilIdle returns when to look whether the server is idle.
func (r *run) untilIdle() time.Duration {
	// A share may come or go at any time, with another limit or as the last that wrote.
	const atLatest = 5 * time.Second
	r.sup.lock()
	defer r.sup.mu.Unlock()
	if !r.current() {
		return atLatest
	}
	wait := r.idleLimit()
	if r.unused() {
		wait -= time.Since(r.usage.last)
	}
	return min(wait, atLatest)
}

// stopIfUnused reports whether it has stopped the server. With patient, that must have been unused for its limit.
func (r *run) stopIfUnused(patient bool) bool {
	s := r.sup
	due := func() bool { return r.unused() && (!patient || time.Since(r.usage.last) >= r.idleLimit()) }
	s.lock()
	defer s.mu.Unlock()
	if !due() {
		return false
	}
	s.mu.Unlock()
	r.collectItems()
	s.lock()
	if !due() {
		return false
	}
	s.log.Info().Bool("early", !patient).Msg("stopped, as it was idle")
	r.conn.Fail(errIdle)
	s.noteDeath()
	return true
}

// trim stops unused processes, the least recently used first, while there are too many. spared may be nil.
func (p *Pool) trim(spared *supervisor) {
	const usual = 32
	most := usual
	if p.opts.MaxProcesses != nil {
		most = cmp.Or(p.opts.MaxProcesses(), usual)
	}
	p.trimming.Lock()
	defer p.trimming.Unlock()
	children := p.children()
	slices.SortFunc(children, func(a, b child) int { return a.lastUsed.Compare(b.lastUsed) })
	excess := len(children) - most
	for _, c := range children {
		if excess > 0 && c.run.sup != spared && c.run.stopIfUnused(false) {
			excess--
		}
	}
}
