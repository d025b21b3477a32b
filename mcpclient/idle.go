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
	writers map[any]bool // by Terms.Owner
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
	r.usage.writers[user.terms.Owner] = true
}

// unused reports whether the server is up, and could be stopped without anyone's loss. The caller holds sup.mu.
func (r *run) unused() bool {
	s := r.sup
	needs := func(user *Server) bool { return user.holds+user.waiting > 0 || r.usage.writers[user.terms.Owner] }
	needed := len(s.subscriptions) > 0 || slices.ContainsFunc(s.users, needs)
	return r.serving() && r.current() && !needed && r.conn.InFlight() == 0
}

// idleLimit is the longest of the users'. The caller holds mu.
func (s *supervisor) idleLimit() (limit time.Duration) {
	for _, user := range s.users {
		limit = max(limit, user.cfg.Idle)
	}
	return limit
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
	wait := r.sup.idleLimit()
	if r.unused() {
		wait -= time.Since(r.usage.last)
	}
	return min(wait, atLatest)
}

// stopIfUnused reports whether it has stopped the server. With patient, that must have been unused for its limit.
func (r *run) stopIfUnused(patient bool) bool {
	s := r.sup
	due := func() bool { return r.unused() && (!patient || time.Since(r.usage.last) >= s.idleLimit()) }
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
