package mcpclient

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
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

	// Earlier versions saved none of these.
	Capabilities json.RawMessage     `json:"capabilities,omitzero"`
	Info         json.RawMessage     `json:"serverInfo,omitzero"`
	AppTools     []json.RawMessage   `json:"appTools,omitzero"`
	Items        map[Kind]SavedItems `json:"items,omitzero"`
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
	items   map[Kind]SavedItems // is replaced, and never changed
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
	s.loadSaved(cfg)
	if s.saved.listing == nil || time.Now().After(s.saved.expires) || s.saved.files != cfg.fileStamps() {
		return nil
	}
	s.showFirst(s.saved.listing)
	return s.saved.listing
}

// loadSaved looks in the store, the first time that it is called. The caller holds mu.
func (s *supervisor) loadSaved(cfg Config) {
	if s.saved.looked {
		return
	}
	s.saved.looked = true
	store := s.pool.opts.Listings
	if store == nil {
		return
	}
	stored, err := store.Load(cfg.Name, s.id.digest)
	if err != nil || stored.Expires.IsZero() || len(stored.Tools) > cfg.MaxTools {
		return // the server's start replaces it
	}
	s.saved.listing = newListing(slices.Concat(stored.Tools, stored.AppTools), parseTool)
	s.saved.listing.Skipped = nil // a start says so
	s.saved.listing.Capabilities = stored.Capabilities
	s.saved.listing.Info = stored.Info
	s.saved.items = stored.Items
	s.saved.listing.Instructions = stored.Instructions
	s.saved.listing.Resources = stored.Resources
	s.saved.files = stored.Files
	s.saved.expires = stored.Expires
}

// save keeps listing for the times when the server is not running. The caller holds mu.
func (s *supervisor) save(cfg Config, listing *Listing, files string) {
	s.loadSaved(cfg) // for its other lists
	if s.saved.files != files {
		s.saved.items = nil
	}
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
	s.saved.items = nil
	if s.id.private == "" { // else the others may start well
		s.storeSaved()
	}
}

// storeSaved brings the store up to date in the background.
func (s *supervisor) storeSaved() {
	store := s.pool.opts.Listings
	s.work.Go(func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		s.passOnSaved()
		if store == nil {
			return
		}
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
		Capabilities: listing.Capabilities,
		Info:         listing.Info,
		Items:        s.saved.items,
	}
	for _, tool := range listing.AppTools {
		stored.AppTools = append(stored.AppTools, tool.JSON)
	}
	for _, tool := range listing.Tools {
		stored.Tools = append(stored.Tools, tool.JSON)
	}
	return stored
}

// holdsSecret reports whether the server has put one of its credentials into what it lists.
// Its other lists are checked as they are added.
func (s *supervisor) holdsSecret(stored SavedListing) bool {
	about := []json.RawMessage{[]byte(stored.Instructions), stored.Capabilities, stored.Info}
	return slices.ContainsFunc(slices.Concat(about, stored.Tools, stored.AppTools), s.holdsCredential)
}

func (s *supervisor) holdsCredential(entry json.RawMessage) bool {
	return s.mask.findsCredential(entry)
}
