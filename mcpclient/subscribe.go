package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A subscription is the server's one for a URI, however many subscribers that has.
type subscription struct {
	uri         string
	subscribers []*subscriber // guarded by the supervisor's mu
	cancel      context.CancelFunc

	settled chan struct{} // closed when the server has first taken it, or err is set
	err     error
	ended   chan struct{} // closed when the server has been told of its end
}

type subscriber struct {
	share   *Server
	updated func(params json.RawMessage)
}

// Subscribe hands the params of each notifications/resources/updated for uri, or for a resource below
// it, to updated, which must not block. That lasts until stop is called or the share ends, and keeps the
// server running. It returns once the server has taken the subscription. Its errors are those of [Server.Call].
func (s *Server) Subscribe(
	ctx context.Context, uri string, updated func(params json.RawMessage),
) (stop func(), err error) {
	if uri == "" {
		return nil, s.explain(errors.New("a subscription needs a URI"), nil)
	}
	s.Hold()
	defer s.Release()
	if _, _, err := s.ready(ctx); err != nil {
		return nil, s.explain(err, nil)
	}
	ctx, cancel := s.cfg.limits().WithinTimeout(ctx)
	defer cancel()
	who := &subscriber{share: s, updated: updated}
	sub := s.sup.addSubscriber(uri, who)
	if sub == nil {
		return nil, s.explain(session.ErrStopped, nil)
	}
	stop = func() {
		s.sup.lock()
		defer s.sup.mu.Unlock()
		sub.remove(func(other *subscriber) bool { return other == who })
	}
	select {
	case <-sub.settled:
		err = sub.err
	case <-ctx.Done():
		err = s.explain(context.Cause(ctx), nil)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// addSubscriber returns nil if who's share has ended.
func (s *supervisor) addSubscriber(uri string, who *subscriber) *subscription {
	s.lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.users, who.share) {
		return nil
	}
	previous := s.subscriptions[uri]
	if previous != nil && len(previous.subscribers) > 0 {
		previous.subscribers = append(previous.subscribers, who)
		return previous
	}
	ctx, cancel := context.WithCancel(s.life)
	sub := &subscription{
		uri:         uri,
		subscribers: []*subscriber{who},
		cancel:      cancel,
		settled:     make(chan struct{}),
		ended:       make(chan struct{}),
	}
	s.subscriptions[uri] = sub
	s.work.Go(func() {
		if previous != nil { // its unsubscribe must not undo this one
			<-previous.ended
		}
		s.keepSubscribed(ctx, sub, who.share)
		s.forgetSubscription(sub)
	})
	return sub
}

// remove ends the subscription with its last subscriber. The caller holds the supervisor's mu.
func (sub *subscription) remove(leaves func(*subscriber) bool) {
	sub.subscribers = slices.DeleteFunc(sub.subscribers, leaves)
	if len(sub.subscribers) == 0 {
		sub.cancel()
	}
}

func (s *supervisor) forgetSubscription(sub *subscription) {
	s.lock()
	defer s.mu.Unlock()
	if s.subscriptions[sub.uri] == sub {
		delete(s.subscriptions, sub.uri)
	}
	if s.phase.running() {
		s.run.usage.last = time.Now()
	}
	sub.cancel()
	close(sub.ended)
}

// keepSubscribed makes the subscription, and again whenever the server has lost it, until ctx ends.
func (s *supervisor) keepSubscribed(ctx context.Context, sub *subscription, user *Server) {
	const firstDelay, longestDelay = 250 * time.Millisecond, time.Minute
	var taken atomic.Bool
	take := sync.OnceFunc(func() {
		taken.Store(true)
		close(sub.settled)
	})
	for delay, first := firstDelay, true; ; delay, first = min(2*delay, longestDelay), false {
		began := time.Now()
		r, _, err := s.ready(ctx, user)
		if err == nil {
			err = r.conn.HoldSubscription(ctx, sub.uri, take)
		}
		wasDead := r != nil && r.wasDead(err)
		switch {
		case !taken.Load() && wasDead && first:
			continue
		case !taken.Load():
			s.refuseSubscription(sub, user.explain(err, r))
			return
		case time.Since(began) > longestDelay:
			delay = firstDelay
		}
		s.awaitSuccessor(ctx, r, delay)
		if ctx.Err() != nil {
			return
		}
	}
}

func (s *supervisor) refuseSubscription(sub *subscription, err error) {
	s.lock()
	defer s.mu.Unlock()
	sub.subscribers = nil // so that the next one asks anew
	sub.err = err
	close(sub.settled)
}

// awaitSuccessor returns when a connection other than r's is up, or after limit.
func (s *supervisor) awaitSuccessor(ctx context.Context, r *run, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s.lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil && (!s.phase.running() || s.run == r) {
		s.awaitChange(ctx, time.Time{})
	}
}

// ResourceUpdated implements [session.Owner].
func (r *run) ResourceUpdated(params json.RawMessage, concerns func(uri string) bool) {
	var subscribers []*subscriber
	r.sup.lock()
	for _, sub := range r.sup.subscriptions {
		if concerns(sub.uri) {
			subscribers = append(subscribers, sub.subscribers...)
		}
	}
	r.sup.mu.Unlock()
	for _, who := range subscribers {
		who.updated(params)
	}
}
