package listcache

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A Stored listing is a [Snapshot] as it is kept from one run of a program to the next.
type Stored struct {
	// Files is a digest of the state of the server's program, and of the files that its arguments name.
	Files        string                 `json:"files"`
	Expires      time.Time              `json:"expires"`
	Instructions string                 `json:"instructions,omitzero"`
	Resources    bool                   `json:"resources,omitzero"`
	Tools        []json.RawMessage      `json:"tools"`
	Capabilities json.RawMessage        `json:"capabilities,omitzero"`
	Info         json.RawMessage        `json:"serverInfo,omitzero"`
	AppTools     []json.RawMessage      `json:"appTools,omitzero"`
	Items        map[session.Kind]Items `json:"items,omitzero"`
}

// A Store keeps listings. A key stands for one config of the named server, and is safe in a path.
type Store interface {
	// Load returns the zero value if there is none.
	Load(server, key string) (Stored, error)
	Save(server, key string, listing Stored) error
	Delete(server, key string)
}

// snapshot is nil if the listing is not whole.
func (s Stored) snapshot() *Snapshot {
	if s.Expires.IsZero() || s.Capabilities == nil {
		return nil
	}
	listing := session.ParseListing(slices.Concat(s.Tools, s.AppTools))
	listing.Instructions = s.Instructions
	listing.Resources = s.Resources
	listing.Capabilities = s.Capabilities
	listing.Info = s.Info
	return &Snapshot{Listing: listing, Files: s.Files, expires: s.Expires, items: s.Items}
}

func (s *Snapshot) stored() Stored {
	entries := func(tools []*session.Tool) (entries []json.RawMessage) {
		for _, tool := range tools {
			entries = append(entries, tool.JSON)
		}
		return entries
	}
	return Stored{
		Files:        s.Files,
		Expires:      s.expires.UTC(),
		Instructions: s.Listing.Instructions,
		Resources:    s.Listing.Resources,
		Tools:        entries(s.Listing.Tools),
		Capabilities: s.Listing.Capabilities,
		Info:         s.Listing.Info,
		AppTools:     entries(s.Listing.AppTools),
		Items:        s.items,
	}
}

// texts returns what the server has written in the listing. Its other lists are checked as they are added.
func (s Stored) texts() []json.RawMessage {
	return slices.Concat([]json.RawMessage{[]byte(s.Instructions), s.Capabilities, s.Info}, s.Tools, s.AppTools)
}
