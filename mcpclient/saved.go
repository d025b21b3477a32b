package mcpclient

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// LongestSaved is the age at which a saved listing is no longer shown.
const LongestSaved = 7 * 24 * time.Hour

// A SavedListing lets a server's tools be shown without starting it.
type SavedListing struct {
	// Files is a digest of the state of the server's program, and of the files that its arguments name.
	Files        string            `json:"files"`
	Expires      time.Time         `json:"expires"`
	Instructions string            `json:"instructions,omitzero"`
	Resources    bool              `json:"resources,omitzero"`
	Tools        []json.RawMessage `json:"tools"`
}

// A ListingStore keeps listings from one run of a program to the next. A key
// stands for one config of the named server, and is safe in a path.
type ListingStore interface {
	// Load returns the zero value if there is none.
	Load(server, key string) (SavedListing, error)
	Save(server, key string, listing SavedListing) error
	Delete(server, key string)
}

// savedListing is a server's listing as of its last start.
type savedListing struct {
	looked  bool // in the store
	listing *Listing
	files   string
	expires time.Time

	writing sync.Mutex // keeps the store's copy from going back in time
}

// fileStamps changes when the program does, or a regular file that the arguments name.
func (c Config) fileStamps() string {
	if c.Command == "" {
		return ""
	}
	program, _ := c.program()
	stamps := stamp.File(program).String()
	for _, arg := range c.Args {
		if _, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(c.Dir, arg)
		}
		stamps += " " + stamp.File(arg).String()
	}
	return digest(stamps)
}

// savedFor returns the saved listing if it still holds, else nil. The caller holds mu.
func (s *supervisor) savedFor(cfg Config) *Listing {
	if !s.saved.looked {
		s.saved.looked = true
		s.loadSaved(cfg)
	}
	if s.saved.listing == nil || time.Now().After(s.saved.expires) || s.saved.files != cfg.fileStamps() {
		return nil
	}
	return s.saved.listing
}

func (s *supervisor) loadSaved(cfg Config) {
	store := s.pool.opts.Listings
	if store == nil {
		return
	}
	stored, err := store.Load(cfg.Name, s.id.digest)
	if err != nil || stored.Expires.IsZero() || len(stored.Tools) > cfg.MaxTools {
		return // the server's start replaces it
	}
	s.saved.listing = newListing(stored.Tools, parseTool)
	s.saved.listing.Instructions = stored.Instructions
	s.saved.listing.Resources = stored.Resources
	s.saved.files = stored.Files
	s.saved.expires = stored.Expires
}

// save keeps listing for the times when the server is not running. The caller holds mu.
func (s *supervisor) save(cfg Config, listing *Listing, files string) {
	s.saved.looked = true
	s.saved.listing = listing
	s.saved.files = files
	s.saved.expires = listing.fetched.Add(listing.life)
	if cfg.Serve == nil { // which starts at once, and changes with this program
		s.storeSaved()
	}
}

func (s *supervisor) forgetSaved() {
	s.saved.looked = true
	s.saved.listing = nil
	s.storeSaved()
}

// storeSaved brings the store up to date in the background.
func (s *supervisor) storeSaved() {
	store := s.pool.opts.Listings
	if store == nil {
		return
	}
	s.work.Go(func() {
		s.saved.writing.Lock()
		defer s.saved.writing.Unlock()
		name := s.entry.key.name
		stored := s.storable()
		if time.Now().After(stored.Expires) || s.holdsSecret(stored) {
			store.Delete(name, s.id.digest)
		} else if err := store.Save(name, s.id.digest, stored); err != nil {
			s.log.Warn().Err(err).Msg("the listing was not saved")
		}
	})
}

func (s *supervisor) storable() SavedListing {
	s.mu.Lock()
	defer s.mu.Unlock()
	listing := s.saved.listing
	if listing == nil {
		return SavedListing{}
	}
	stored := SavedListing{
		Files:        s.saved.files,
		Expires:      s.saved.expires.UTC(),
		Instructions: listing.Instructions,
		Resources:    listing.Resources,
	}
	for _, tool := range listing.Tools {
		stored.Tools = append(stored.Tools, tool.JSON)
	}
	return stored
}

// holdsSecret reports whether the server has put one of its credentials into what it lists.
func (s *supervisor) holdsSecret(stored SavedListing) bool {
	inTool := func(tool json.RawMessage) bool { return s.mask.findsCredential(tool) }
	return s.mask.findsCredential([]byte(stored.Instructions)) || slices.ContainsFunc(stored.Tools, inTool)
}
