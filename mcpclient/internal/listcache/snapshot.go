package listcache

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A Snapshot is a server's tools, prompts and resources as of its last start. It never changes.
type Snapshot struct {
	Listing *session.Listing
	// Files is as in [Stored].
	Files string

	expires time.Time
	items   map[session.Kind]Items
}

// Items are the entries of one kind of list.
type Items struct {
	Expires time.Time         `json:"expires"`
	Items   []json.RawMessage `json:"items"`
}

// Current reports whether there is a snapshot, and it has not expired.
func (s *Snapshot) Current() bool { return s != nil && !time.Now().After(s.expires) }

// Items returns a list, if that is known and has not expired.
func (s *Snapshot) Items(kind session.Kind) (items []json.RawMessage, found bool) {
	if !session.Offers(s.Listing, kind) {
		return nil, true
	}
	saved := s.items[kind]
	return slices.Clip(saved.Items), time.Now().Before(saved.Expires)
}

// with returns s with another list of a kind, or without one for the zero value.
func (s *Snapshot) with(kind session.Kind, list Items) *Snapshot {
	next := *s
	next.items = map[session.Kind]Items{}
	maps.Copy(next.items, s.items)
	next.items[kind] = list
	if list.Expires.IsZero() {
		delete(next.items, kind)
	}
	return &next
}

// serves reports whether i can stand for list, which is then not worth a write.
func (i Items) serves(list Items) bool {
	lastsWell := time.Until(i.Expires) > time.Until(list.Expires)/2 || i.Expires.Equal(list.Expires)
	return lastsWell && !i.Expires.After(list.Expires) && SameItems(i.Items, list.Items)
}

// SameItems overlooks spacing, which differs in a stored list.
func SameItems(a, b []json.RawMessage) bool {
	return slices.EqualFunc(a, b, func(x, y json.RawMessage) bool { return rawjson.Equal(x, y) })
}

func sameListing(a, b *session.Listing) bool {
	return session.SameEntries(a, b) && a.Instructions == b.Instructions && rawjson.Equal(a.Capabilities, b.Capabilities)
}
