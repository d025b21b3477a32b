package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A Listing is what a server offered at one moment. It never changes.
type Listing struct {
	Tools        []*Tool
	Instructions string
	// Resources reports whether the server has resources.
	Resources bool
	// Capabilities and Info are the server's "capabilities" and "serverInfo", as it sent them.
	Capabilities, Info json.RawMessage
	// AppTools are for the buttons of the server's own app. They are not among Tools, but can be called.
	AppTools []*Tool
	// Skipped gives the reason for each entry that is not among Tools.
	Skipped []string
	// Instance names the process or session that gave the listing, and so the
	// state that earlier calls left there. It is "" for a server without sessions.
	Instance string

	byName        map[string]*Tool
	entries, size int // of all that the server sent, as limits count them
	expires       time.Time
}

// Tool returns the one of Tools with that name, or nil.
func (l *Listing) Tool(name string) *Tool {
	if tool := l.byName[name]; tool != nil && !tool.ForApp {
		return tool
	}
	return nil
}

// A Tool is one entry of a listing.
type Tool struct {
	Name string
	// JSON is the entry as the server sent it.
	JSON json.RawMessage
	// ReadOnly is true if the server's annotations say so, and OpenWorld unless they deny it.
	ReadOnly, OpenWorld bool
	// ForApp is true for one of [Listing.AppTools].
	ForApp bool

	needsTask bool
	takesTask bool
	headers   *mcp.Tool // set if some arguments also travel as headers
}

// Expires returns the time until which a listing that was fetched may be shown.
func Expires(l *Listing) time.Time { return l.expires }

func listingFailed(err error) error { return fmt.Errorf("listing its tools failed: %w", err) }

// List fetches the server's tools.
func (c *Conn) List(ctx context.Context) (*Listing, error) {
	tools, err := c.pages(ctx, string(mcp.MethodToolsList), "tools")
	if rpc, ok := errors.AsType[*failure.RPCError](err); ok && rpc.Code == mcp.METHOD_NOT_FOUND && !c.offers("tools") {
		err = nil
	}
	if err != nil {
		forgetAbandoned(err)
		return nil, listingFailed(err)
	}
	c.listed.Store(true)
	listing := newListing(tools.items, c.parseTool)
	listing.Instructions = rawjson.Text(c.hello, "instructions")
	listing.Resources = c.offers("resources")
	listing.Capabilities = rawjson.Get(c.hello, "capabilities")
	if rawjson.Kind(listing.Capabilities) != '{' {
		listing.Capabilities = json.RawMessage("{}")
	}
	listing.Info = rawjson.Get(c.hello, "_meta", mcp.MetaKeyServerInfo)
	if listing.Info == nil {
		listing.Info = rawjson.Get(c.hello, "serverInfo")
	}
	listing.Instance = c.instance()
	listing.expires = time.Now().Add(tools.life)
	return listing, nil
}

// ParseListing returns a listing of saved entries, which is good only for showing.
func ParseListing(entries []json.RawMessage) *Listing {
	listing := newListing(entries, parseTool)
	listing.Skipped = nil // a start says so
	return listing
}

func newListing(entries []json.RawMessage, parse func(rawjson.Object) (*Tool, error)) *Listing {
	listing := &Listing{byName: make(map[string]*Tool, len(entries)), entries: len(entries), size: Size(entries)}
	for i, entry := range entries {
		tool, err := parse(rawjson.Parse(entry))
		tool.JSON = entry
		switch {
		case err != nil:
		case listing.byName[tool.Name] != nil:
			err = errors.New("an earlier tool has that name")
		case tool.ForApp:
			listing.byName[tool.Name] = tool
			listing.AppTools = append(listing.AppTools, tool)
			err = errors.New("it is for the buttons of the server's own app, and not for a model")
		default:
			listing.byName[tool.Name] = tool
			listing.Tools = append(listing.Tools, tool)
		}
		if err != nil {
			listing.Skipped = append(listing.Skipped, fmt.Sprintf("tool %d %q: %v", i+1, tool.Name, err))
		}
	}
	return listing
}

func (c *Conn) offers(capability ...string) bool {
	return !rawjson.Absent(rawjson.Get(rawjson.Get(c.hello, "capabilities"), capability...))
}

// parseTool reads as much of an entry as showing it needs.
func parseTool(fields rawjson.Object) (*Tool, error) {
	tool := &Tool{
		Name:      fields.Text("name"),
		ReadOnly:  rawjson.Bool(fields.Get("annotations"), "readOnlyHint"),
		OpenWorld: rawjson.Kind(rawjson.Get(fields.Get("annotations"), "openWorldHint")) != 'f',
	}
	if tool.Name == "" {
		return tool, errors.New("it has no name")
	}
	visibility := rawjson.Get(fields.Get("_meta"), "ui", "visibility")
	tool.ForApp = rawjson.Kind(visibility) == '[' && !slices.Contains(rawjson.Texts(visibility), "model")
	return tool, nil
}

// parseTool also reads how the tool is to be called on this connection.
func (c *Conn) parseTool(fields rawjson.Object) (*Tool, error) {
	tool, err := parseTool(fields)
	if err != nil {
		return tool, err
	}
	if support := rawjson.Text(fields.Get("execution"), "taskSupport"); support != "" && !c.Modern() {
		tool.takesTask = support != "forbidden" && c.offers("tasks", "requests", "tools", "call")
		tool.needsTask = tool.takesTask && support == "required"
	}
	schema := fields.Get("inputSchema")
	if c.Modern() && c.stdio == nil && bytes.Contains(schema, []byte("x-mcp-header")) {
		tool.headers = &mcp.Tool{RawInputSchema: schema}
		return tool, mcp.ValidateParamHeaderAnnotations(tool.headers)
	}
	return tool, nil
}

// judgedAs reports whether the rules that let other run would let t, which may be nil.
func (t *Tool) judgedAs(other *Tool) bool {
	return t != nil && t.ReadOnly == other.ReadOnly && t.ForApp == other.ForApp &&
		(!t.ReadOnly || t.OpenWorld == other.OpenWorld)
}

func (t *Tool) header(params rawjson.Object) http.Header {
	if t.headers == nil {
		return nil
	}
	header := make(http.Header)
	for name, value := range mcp.GenerateParamHeaders(t.headers, params.JSON()) {
		header.Set(name, value)
	}
	return header
}

// SameEntries reports whether two listings have the very same entries.
func SameEntries(l, other *Listing) bool {
	sameEntry := func(a, b *Tool) bool { return bytes.Equal(a.JSON, b.JSON) }
	return slices.EqualFunc(l.Tools, other.Tools, sameEntry) &&
		slices.EqualFunc(l.AppTools, other.AppTools, sameEntry) && slices.Equal(l.Skipped, other.Skipped)
}

// SameTools overlooks order and spacing, which differ from run to run and in a saved listing.
func SameTools(l, other *Listing) bool {
	differs := func(tool *Tool) bool {
		twin := other.byName[tool.Name]
		return twin == nil || !rawjson.Equal(tool.JSON, twin.JSON)
	}
	return len(l.byName) == len(other.byName) &&
		!slices.ContainsFunc(l.Tools, differs) && !slices.ContainsFunc(l.AppTools, differs)
}
