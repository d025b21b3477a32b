package mcpclient

import (
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/listcache"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// A Call is one use of a tool: the tool and its arguments, the caller's own timeout,
// and where its questions, progress and logs go. See [session.Call] for each field.
type Call = session.Call

// Passthrough is the part of a [Call] for a caller that speaks MCP itself. See [session.Passthrough] for each field.
type Passthrough = session.Passthrough

// A Listing is what a server offered at one moment. It never changes. See [session.Listing] for each field.
type Listing = session.Listing

// A Tool is one entry of a listing. See [session.Tool] for each field.
type Tool = session.Tool

// A Kind is one of the lists that a server has beside its tools.
type Kind = session.Kind

// The kinds, by the method that lists them.
const (
	Prompts   = session.Prompts
	Resources = session.Resources
	Templates = session.Templates
)

// TLS names PEM files: a CA to trust beside the system's, and a client's Cert and its Key. All may be left empty.
type TLS = web.TLS

// A SavedListing lets a server's tools be shown without starting it.
type SavedListing = listcache.Stored

// SavedItems are the entries of one [Kind] in a [SavedListing].
type SavedItems = listcache.Items

// A ListingStore keeps listings from one run of a program to the next. See [listcache.Store] for its methods.
type ListingStore = listcache.Store
