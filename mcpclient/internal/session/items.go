package session

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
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

// Kinds are all of them.
var Kinds = []Kind{Prompts, Templates, Resources}

// ChangeMethod returns the method of the notification that a list has changed.
func ChangeMethod(kind Kind) string { return kinds[kind].changed }

// Offers reports whether the server that gave a listing has that kind of list.
func Offers(l *Listing, kind Kind) bool {
	return !rawjson.Absent(rawjson.Get(l.Capabilities, kinds[kind].capability))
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

// KnownItems returns the list that the server last gave, unless it has told of a change since.
func (c *Conn) KnownItems(kind Kind) (items []json.RawMessage, known bool) {
	list, known, _ := c.items.get(kind)
	return list.items, known
}

// ItemsChanged reports whether the server has ever told of a change to a list.
func (c *Conn) ItemsChanged(kind Kind) bool {
	_, _, changes := c.items.get(kind)
	return changes > 0
}

// Items asks the server for a list, unless that would have told of a change. expires is zero if it was not asked.
func (c *Conn) Items(ctx context.Context, kind Kind) (items []json.RawMessage, expires time.Time, err error) {
	about := kinds[kind]
	if !c.offers(about.capability) {
		return nil, expires, nil
	}
	promised := c.reportsChanges(about.capability)
	cached, found, changes := c.items.get(kind)
	if found && cached.promised && promised {
		return cached.items, expires, nil
	}
	list, err := c.pages(ctx, string(kind), about.key)
	forgetAbandoned(err)
	refusal := web.RPCErrorOf(err)
	if hasNone := refusal != nil && refusal.Code == mcp.METHOD_NOT_FOUND; err != nil && !hasNone {
		return nil, expires, err
	}
	items = slices.Clip(list.items)
	c.items.put(kind, cachedList{items: items, promised: promised}, changes)
	return items, time.Now().Add(list.life), nil
}
