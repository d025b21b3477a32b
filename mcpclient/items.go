package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Kind is one of the lists that a server has beside its tools.
type Kind string

// The kinds, by the method that lists them.
const (
	Prompts   Kind = "prompts/list"
	Resources Kind = "resources/list"
	Templates Kind = "resources/templates/list"
)

// kinds has each one's capability, the key of its entries, and the notification of its change.
var kinds = map[Kind]struct{ capability, key, changed string }{
	Prompts:   {"prompts", "prompts", mcp.MethodNotificationPromptsListChanged},
	Resources: {"resources", "resources", mcp.MethodNotificationResourcesListChanged},
	Templates: {"resources", "resourceTemplates", mcp.MethodNotificationResourcesListChanged},
}

// Items returns a list's entries as the server sent them; the caller must not change them. An idle server with
// a saved listing is not started for it. One that does not offer the kind has none. It does not wait in the queue.
func (s *Server) Items(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	if _, known := kinds[kind]; !known {
		return nil, s.explain(unsentError{fmt.Errorf("%q is not a kind of list", kind)}, nil)
	}
	if items, found := s.borrowedItems(ctx, kind); found {
		return items, nil
	}
	if items, found := s.sup.idleItems(s.cfg, kind); found {
		return items, nil
	}
	if _, err := s.sup.withoutWaiting(s); err != nil {
		return nil, s.explainRead(err, nil)
	}
	s.Hold()
	defer s.Release()
	for first := true; ; first = false {
		c, _, err := s.sup.ready(ctx, s, false)
		if err != nil {
			return nil, s.explainRead(err, nil)
		}
		items, err := c.currentItems(ctx, kind)
		s.sup.noteOutcome(err)
		if wasDead := unsent(err) && c.life.Err() != nil; !wasDead || !first {
			return items, s.explainRead(err, c)
		}
	}
}

// Resources returns an array of the server's resources and resource templates.
func (s *Server) Resources(ctx context.Context) (json.RawMessage, error) {
	resources, err := s.Items(ctx, Resources)
	if err != nil {
		return nil, err
	}
	templates, err := s.Items(ctx, Templates)
	if _, optional := errors.AsType[*RPCError](err); err != nil && !optional {
		return nil, err
	}
	return rawjson.Array(slices.Concat(resources, templates)...), nil
}

// explainRead is explain for a request that is no call. c is nil if the server did not start.
func (s *Server) explainRead(err error, c *conn) error {
	if err != nil && c == nil {
		return s.explain(unsentError{err}, nil)
	}
	return s.explain(err, &flight{conn: c})
}

// An itemCache has the lists that one connection has given, and has not changed since.
type itemCache struct {
	mu      sync.Mutex
	lists   map[Kind]cachedList
	changes map[Kind]int
}

type cachedList struct {
	items []json.RawMessage
	// promised is set if the server was reporting changes when it was asked.
	promised bool
}

func (ic *itemCache) get(kind Kind) (list cachedList, found bool, changes int) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	list, found = ic.lists[kind]
	return list, found, ic.changes[kind]
}

// put keeps a list unless that has changed since it was asked for.
func (ic *itemCache) put(kind Kind, list cachedList, changesBefore int) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	if ic.changes[kind] == changesBefore {
		ic.lists[kind] = list
	}
}

// drop forgets the lists that a notification is about, and reports whether there were any.
func (ic *itemCache) drop(method string) (had bool) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for kind, about := range kinds {
		if about.changed == method {
			_, found := ic.lists[kind]
			had = had || found
			delete(ic.lists, kind)
			ic.changes[kind]++
		}
	}
	return had
}

// dropAll returns the notifications for the lists that it has forgotten.
func (ic *itemCache) dropAll() (methods []string) {
	for _, kind := range []Kind{Prompts, Resources} {
		if ic.drop(kinds[kind].changed) {
			methods = append(methods, kinds[kind].changed)
		}
	}
	return methods
}

// currentItems asks the server, unless that would have told of a change.
func (c *conn) currentItems(ctx context.Context, kind Kind) ([]json.RawMessage, error) {
	about := kinds[kind]
	if !c.offers(about.capability) {
		return nil, nil
	}
	promised := c.reportsChanges(about.capability)
	cached, found, changes := c.items.get(kind)
	if found && cached.promised && promised {
		return cached.items, nil
	}
	ctx, cancel := c.withinTimeout(ctx)
	defer cancel()
	list, err := c.pages(ctx, string(kind), about.key)
	forgetAbandoned(err)
	refusal := rpcErrorOf(err)
	if hasNone := refusal != nil && refusal.Code == mcp.METHOD_NOT_FOUND; err != nil && !hasNone {
		return nil, err
	}
	items := slices.Clip(list.items)
	c.items.put(kind, cachedList{items: items, promised: promised}, changes)
	c.sup.saveItems(c, kind, SavedItems{Expires: time.Now().Add(list.life).UTC(), Items: items})
	return items, nil
}
