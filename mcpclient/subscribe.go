package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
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
		return nil, s.explain(unsentError{errors.New("a subscription needs a URI")}, nil)
	}
	who := &subscriber{share: s, updated: updated}
	sub := s.sup.addSubscriber(uri, who)
	if sub == nil {
		return nil, s.explain(unsentError{errStopped}, nil)
	}
	stop = func() {
		s.sup.mu.Lock()
		defer s.sup.mu.Unlock()
		sub.remove(func(other *subscriber) bool { return other == who })
	}
	select {
	case <-sub.settled:
		err = sub.err
	case <-ctx.Done():
		err = s.explain(unsentError{context.Cause(ctx)}, nil)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// addSubscriber returns nil if who's share has ended.
func (s *supervisor) addSubscriber(uri string, who *subscriber) *subscription {
	s.mu.Lock()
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscriptions[sub.uri] == sub {
		delete(s.subscriptions, sub.uri)
	}
	s.usage.last = time.Now()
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
		c, _, err := s.ready(ctx, user, false)
		if err == nil {
			err = c.holdSubscription(ctx, sub.uri, take)
		}
		wasDead := c != nil && unsent(err) && c.life.Err() != nil
		switch {
		case !taken.Load() && wasDead && first:
			continue
		case !taken.Load():
			s.refuseSubscription(sub, user.explainRead(err, c))
			return
		case time.Since(began) > longestDelay:
			delay = firstDelay
		}
		s.awaitSuccessor(ctx, c, delay)
		if ctx.Err() != nil {
			return
		}
	}
}

func (s *supervisor) refuseSubscription(sub *subscription, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub.subscribers = nil // so that the next one asks anew
	sub.err = err
	close(sub.settled)
}

// awaitSuccessor returns when a connection other than c is up, or after limit.
func (s *supervisor) awaitSuccessor(ctx context.Context, c *conn, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil || s.conn == c {
		s.waitUnlocked(ctx, s.nextUp)
	}
}

var errSubscriptionEnded = errors.New("it ended the subscription")

// holdSubscription calls taken when the server has the subscription, and returns why that is over.
func (c *conn) holdSubscription(ctx context.Context, uri string, taken func()) error {
	if c.modern() {
		return c.listenTo(ctx, uri, taken)
	}
	asking, cancel := c.withinTimeout(ctx)
	defer cancel()
	params := rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
	_, err := c.request(asking, "resources/subscribe", params, nil)
	forgetAbandoned(err)
	if unsent(err) || rpcErrorOf(err) != nil {
		return err
	}
	if err == nil {
		taken()
		select {
		case <-ctx.Done():
		case <-c.life.Done():
		}
	}
	if c.sup.life.Err() == nil {
		leaving, cancel := context.WithTimeout(c.life, pingWait)
		defer cancel()
		_, refusal := c.request(leaving, "resources/unsubscribe", params, nil)
		forgetAbandoned(refusal)
	}
	return cmp.Or(err, errSubscriptionEnded)
}

// listenTo is holdSubscription for 2026-07-28.
func (c *conn) listenTo(ctx context.Context, uri string, taken func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := newTimeLimit(&c.cfg, new(Call))
	clock := time.AfterFunc(limit.patience, func() { cancel(limit.exceeded()) })
	defer clock.Stop()

	answers := make(chan json.RawMessage, 1)
	l := &listener{uri: uri, acknowledged: func(filter json.RawMessage) {
		select {
		case answers <- filter:
		default:
		}
	}}
	ended := make(chan error, 1)
	filter := rawjson.Object{{Key: "resourceSubscriptions", Value: rawjson.Array(rawjson.String(uri))}}
	go func() { ended <- cmp.Or(c.listen(ctx, filter, l), errSubscriptionEnded) }()
	select {
	case err := <-ended:
		return err
	case agreed := <-answers:
		clock.Stop()
		if len(rawjson.List(rawjson.Get(agreed, "resourceSubscriptions"))) == 0 {
			cancel(nil)
			<-ended
			return &RPCError{Code: mcp.INVALID_PARAMS, Message: "the server does not report updates of " + uri}
		}
	}
	taken()
	return <-ended
}

// resourceUpdated tells the subscribers of the listener that the update names, or else those of its URI.
func (c *conn) resourceUpdated(params json.RawMessage) {
	uri := rawjson.Text(params, "uri")
	concerns := func(subscribed string) bool { return within(uri, subscribed) }
	if id := subscriptionID(params); id != nil {
		l := c.listener(id)
		concerns = func(subscribed string) bool { return l != nil && l.uri == subscribed }
	}
	var subscribers []*subscriber
	c.sup.mu.Lock()
	for _, sub := range c.sup.subscriptions {
		if concerns(sub.uri) {
			subscribers = append(subscribers, sub.subscribers...)
		}
	}
	c.sup.mu.Unlock()
	params = withoutSubscriptionID(params)
	for _, who := range subscribers {
		who.updated(params)
	}
}

// within reports whether uri is parent, or a resource below it.
func within(uri, parent string) bool {
	rest, found := strings.CutPrefix(uri, parent)
	return found && (rest == "" || strings.HasSuffix(parent, "/") || strings.ContainsAny(rest[:1], "/?#"))
}
