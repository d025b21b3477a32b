package listcache

import (
	"sync"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// Best returns the copy's own snapshot, or else the tools that it has listed in another directory, or nil.
func (v *View) Best() *Snapshot {
	if own := v.Load(); own != nil || !v.copy.ListsAlike {
		return own
	}
	return v.borrow(v.copy.AnyDirKey)
}

// Last returns a listing that is better than none, however old it is, or nil.
func (v *View) Last() *session.Listing {
	last := v.Best()
	if last == nil && v.copy.PlainKey != "" {
		last = v.borrow(v.copy.PlainKey)
	}
	if last == nil {
		return nil
	}
	return last.Listing
}

// borrow leaves out prompts and resources, which may tell of another project's files.
func (v *View) borrow(key string) *Snapshot {
	var lent *Snapshot
	v.cache.mu.Lock()
	if s := v.cache.slots[key]; s != nil {
		lent = s.snapshot
	}
	v.cache.mu.Unlock()
	if lent == nil && v.slots[0].stored {
		fetch, _ := v.borrowing.LoadOrStore(key, sync.OnceValue(func() *Snapshot { return v.fetch(key) }))
		lent = fetch.(func() *Snapshot)()
	}
	if lent == nil {
		return nil
	}
	return &Snapshot{Listing: lent.Listing, Files: lent.Files, expires: lent.expires}
}
