package mcpserver

import (
	"context"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// A lateList is one that a server did not give in time.
type lateList struct {
	server string
	list   *gate.List
}

// itemsWithin returns nothing for a server that fails, of which `mcpbridge status` tells. A list that
// comes too late is announced once, and then stands in for each later one that is as slow.
func (c *Client) itemsWithin(ctx context.Context, server string, l *gate.List, patience time.Duration) []gate.Item {
	fetching, cancel := context.WithCancel(c.rounds.life)
	fetched := make(chan []gate.Item, 1)
	go func() {
		defer cancel()
		items, _ := c.gate.Items(fetching, &c.caller, server, l)
		fetched <- items
	}()
	key := lateList{server: server, list: l}
	select {
	case items := <-fetched:
		if _, wasLate := c.late.Load(key); wasLate {
			c.late.Store(key, items)
		}
		return items
	case <-ctx.Done():
		cancel()
		return <-fetched
	case <-time.After(patience):
	}
	c.waited.Store(true)
	if c.listener == nil { // the client is gone after this request
		cancel()
		return <-fetched
	}
	go func() { c.keepLate(key, <-fetched) }()
	earlier, _ := c.late.Load(key)
	items, _ := earlier.([]gate.Item)
	return items
}

func (c *Client) keepLate(key lateList, items []gate.Item) {
	if items == nil {
		c.late.Delete(key)
		return
	}
	if _, known := c.late.Swap(key, items); !known {
		at := slices.IndexFunc(changes, func(of *change) bool { return of.part == key.list.Part })
		c.gate.AnnounceTo(&c.caller, key.server, changes[at].method)
	}
}
