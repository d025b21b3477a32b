package store

import (
	"os"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Listings are the tools that servers listed when they last started. They implement [mcpclient.ListingStore].
type Listings struct{ dir Dir }

// Listings returns the saved listings.
func (d Dir) Listings() Listings { return Listings{d} }

func listingPrefix(server string) string { return Digest([]byte(server))[:8] + "-" }

func (l Listings) path(server, key string) string {
	return l.dir.Path("listings", listingPrefix(server)+key+".json")
}

// Load implements [mcpclient.ListingStore].
func (l Listings) Load(server, key string) (mcpclient.SavedListing, error) {
	return load[mcpclient.SavedListing](l.path(server, key))
}

// Save implements [mcpclient.ListingStore].
func (l Listings) Save(server, key string, listing mcpclient.SavedListing) error {
	path := l.path(server, key)
	if err := makeParent(path); err != nil {
		return err
	}
	return save(path, listing)
}

// Delete implements [mcpclient.ListingStore].
func (l Listings) Delete(server, key string) { _ = os.Remove(l.path(server, key)) }

// Forget deletes the listings of every server of that name.
func (l Listings) Forget(server string) {
	l.deleteIf(func(file os.FileInfo) bool { return strings.HasPrefix(file.Name(), listingPrefix(server)) })
}

// DeleteExpired deletes the listings that are too old even to stand in for a slow server's.
func (l Listings) DeleteExpired() {
	const keptFor = 90 * 24 * time.Hour
	l.deleteIf(func(file os.FileInfo) bool { return time.Since(file.ModTime()) > keptFor })
}

func (l Listings) deleteIf(doomed func(os.FileInfo) bool) {
	for _, file := range newestFirst(l.dir.Path("listings"), "") {
		if doomed(file) {
			_ = os.Remove(l.dir.Path("listings", file.Name())) // another process may have been first
		}
	}
}
