// Package listcache keeps a server's lists for the times when it is not running.
//
// A pool has one [Cache] of snapshots, and each copy of a server has a [View] of it.
// [Shown] remembers what a copy's users have seen, and says when to tell them of a change.
package listcache

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A Cache has a [Snapshot] for each key that a [View] uses.
type Cache struct {
	store Store

	mu    sync.Mutex // no file is touched under it
	slots map[string]*slot
}

type slot struct {
	server, key string
	stored      bool       // it is kept in the store too
	storing     sync.Mutex // keeps the store from going back in time

	// Guarded by Cache.mu.
	snapshot *Snapshot
	known    bool // snapshot is at least as new as the store's
	views    []*View
}

// New returns an empty Cache. store may be nil.
func New(store Store) *Cache { return &Cache{store: store, slots: make(map[string]*slot)} }

// A Copy describes a copy of a server to the cache.
type Copy struct {
	Server string
	// Key stands for its config, and AnyDirKey for that config in whatever directory. Every copy saves
	// under AnyDirKey, which private copies read. Others read Key, as their tools may depend on the directory.
	Key, AnyDirKey string
	Private        bool
	// ListsAlike lets it borrow the tools that were saved under AnyDirKey.
	ListsAlike bool
	// PlainKey, if set, is that of another config, whose tools are better than none.
	PlainKey string
	// InMemory keeps its lists out of the store.
	InMemory bool
	// Mask keeps lists that hold a credential out of the store.
	Mask *mask.Masker
	Log  zerolog.Logger
	// Changed is told when another copy has saved something that this one reads. No lock is held.
	Changed func()
}

// A View is one copy's use of a [Cache]. Only Load and Close touch a file or wait.
type View struct {
	cache *Cache
	copy  Copy
	slots []*slot // it reads the first

	loading   sync.Once
	borrowing sync.Map // each key's func() *Snapshot, which looks in the store once
	closed    bool     // guarded by Cache.mu
	work      sync.WaitGroup
}

// Open returns a View, which must be closed.
func (c *Cache) Open(of Copy) *View {
	keys := []string{of.Key, of.AnyDirKey}
	if of.Private {
		keys = keys[1:]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &View{cache: c, copy: of}
	for _, key := range slices.Compact(keys) {
		if c.slots[key] == nil {
			c.slots[key] = &slot{server: of.Server, key: key, stored: c.store != nil && !of.InMemory}
		}
		c.slots[key].views = append(c.slots[key].views, v)
		v.slots = append(v.slots, c.slots[key])
	}
	return v
}

// Close returns when what the view has saved is in the store.
func (v *View) Close() {
	v.cache.mu.Lock()
	v.closed = true
	v.cache.mu.Unlock()
	v.work.Wait()

	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	for _, s := range v.slots {
		s.views = slices.DeleteFunc(s.views, func(other *View) bool { return other == v })
		if len(s.views) == 0 {
			delete(v.cache.slots, s.key)
		}
	}
}

// Load is [View.Snapshot], but looks in the store the first time.
func (v *View) Load() *Snapshot {
	v.loading.Do(func() {
		if v.Snapshot() != nil || !v.slots[0].stored {
			return
		}
		snapshot := v.fetch(v.slots[0].key)
		if snapshot == nil && v.slots[0].key != v.copy.Key {
			snapshot = v.fetch(v.copy.Key)
		}
		v.cache.mu.Lock()
		defer v.cache.mu.Unlock()
		for _, s := range v.slots {
			if !s.known && s.snapshot == nil {
				s.snapshot = snapshot
			}
		}
	})
	return v.Snapshot()
}

func (v *View) fetch(key string) *Snapshot {
	stored, err := v.cache.store.Load(v.copy.Server, key)
	if err != nil {
		return nil // the server's start replaces it
	}
	return stored.snapshot()
}

// Snapshot returns the latest, or nil.
func (v *View) Snapshot() *Snapshot {
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	return v.slots[0].snapshot
}

// SaveListing keeps the other lists, unless the server's files have changed.
func (v *View) SaveListing(listing *session.Listing, files string) {
	v.update(func(old *Snapshot) *Snapshot {
		next := &Snapshot{Listing: listing, Files: files, expires: session.Expires(listing)}
		if old == nil || old.Files != files {
			return next
		}
		if !old.Current() && !next.Current() && sameListing(old.Listing, listing) { // not worth a write
			return old
		}
		next.items = old.items
		return next
	})
}

// SaveItems adds a list to the snapshot. One that cannot be saved removes the one before it.
func (v *View) SaveItems(kind session.Kind, list Items) {
	const mostBytes = 1 << 20 // as it is read wherever the tools are shown
	if session.Size(list.Items) > mostBytes || v.holdsCredential(list.Items) || !time.Now().Before(list.Expires) {
		list = Items{}
	}
	v.update(func(old *Snapshot) *Snapshot {
		if old == nil || old.items[kind].serves(list) {
			return old
		}
		return old.with(kind, list)
	})
}

// ForgetItems removes the lists beside the tools.
func (v *View) ForgetItems() {
	v.update(func(old *Snapshot) *Snapshot {
		if old == nil || len(old.items) == 0 {
			return old
		}
		return &Snapshot{Listing: old.Listing, Files: old.Files, expires: old.expires}
	})
}

// Forget is for a copy that has failed to start. What private copies read stays, as the others may start well.
func (v *View) Forget() {
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	if !v.copy.Private {
		v.put(v.slots[0], nil)
	}
}

func (v *View) update(change func(old *Snapshot) *Snapshot) {
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	old := v.slots[0].snapshot
	next := change(old)
	if next == old {
		return
	}
	// A private copy's directory may be its own, so it saves under Key only for a copy that is there to read it.
	for _, key := range slices.Compact([]string{v.copy.Key, v.copy.AnyDirKey}) {
		if s := v.cache.slots[key]; s != nil {
			v.put(s, next)
		}
	}
}

// put tells the slot's other readers and the store, in the background. The caller holds Cache.mu.
func (v *View) put(s *slot, snapshot *Snapshot) {
	if v.closed {
		return
	}
	s.snapshot = snapshot
	s.known = true
	for _, other := range s.views {
		if other != v && other.slots[0] == s {
			v.work.Go(other.copy.Changed)
		}
	}
	if s.stored && (v.copy.Private || v.copy.ListsAlike || s == v.slots[0]) { // most servers never have a private copy
		v.work.Go(func() { v.store(s) })
	}
}

func (v *View) store(s *slot) {
	s.storing.Lock()
	defer s.storing.Unlock()
	v.cache.mu.Lock()
	snapshot := s.snapshot
	v.cache.mu.Unlock()
	if snapshot == nil || v.holdsCredential(snapshot.stored().texts()) {
		v.cache.store.Delete(s.server, s.key)
	} else if err := v.cache.store.Save(s.server, s.key, snapshot.stored()); err != nil {
		v.copy.Log.Warn().Err(err).Msg("the listing was not saved")
	}
}

func (v *View) holdsCredential(texts []json.RawMessage) bool {
	return slices.ContainsFunc(texts, func(text json.RawMessage) bool { return v.copy.Mask.FindsCredential(text) })
}
