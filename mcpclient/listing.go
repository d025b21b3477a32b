package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Listing is what a server offered at one moment. It never changes.
type Listing struct {
	Tools        []*Tool
	Instructions string
	// Resources reports whether the server has resources.
	Resources bool
	// Skipped gives the reason for each entry that cannot be called.
	Skipped []string
	// Instance names the process or session that gave the listing, and so the
	// state that earlier calls left there. It is "" for a server without sessions.
	Instance string

	byName  map[string]*Tool
	fetched time.Time
	life    time.Duration // for which it may be shown while the server is not running
}

// Tool returns the tool of that name, or nil.
func (l *Listing) Tool(name string) *Tool { return l.byName[name] }

// A Tool is one entry of a listing.
type Tool struct {
	Name string
	// JSON is the entry as the server sent it.
	JSON json.RawMessage
	// ReadOnly and OpenWorld are true where the server's annotations say so.
	ReadOnly, OpenWorld bool

	needsTask bool
	headers   *mcp.Tool // set if some arguments also travel as headers
}

func (c *conn) list(ctx context.Context) (*Listing, error) {
	tools, err := c.pages(ctx, string(mcp.MethodToolsList), "tools")
	if rpc, ok := errors.AsType[*RPCError](err); ok && rpc.Code == mcp.METHOD_NOT_FOUND && !c.offers("tools") {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing its tools failed: %w", err)
	}
	listing := newListing(tools.items, c.parseTool)
	listing.Instructions = rawjson.Text(c.hello, "instructions")
	listing.Resources = c.offers("resources")
	listing.Instance = c.instance()
	listing.fetched = time.Now()
	listing.life = tools.life
	return listing, nil
}

func newListing(entries []json.RawMessage, parse func(rawjson.Object) (*Tool, error)) *Listing {
	listing := &Listing{byName: make(map[string]*Tool, len(entries))}
	for i, entry := range entries {
		tool, err := parse(rawjson.Parse(entry))
		if err == nil && listing.byName[tool.Name] != nil {
			err = errors.New("an earlier tool has that name")
		}
		if err != nil {
			listing.Skipped = append(listing.Skipped, fmt.Sprintf("tool %d %q: %v", i+1, tool.Name, err))
			continue
		}
		tool.JSON = entry
		listing.byName[tool.Name] = tool
		listing.Tools = append(listing.Tools, tool)
	}
	return listing
}

func (c *conn) offers(capability string) bool {
	return !rawjson.Absent(rawjson.Get(c.hello, "capabilities", capability))
}

// parseTool reads as much of an entry as showing it needs.
func parseTool(fields rawjson.Object) (*Tool, error) {
	tool := &Tool{
		Name:      fields.Text("name"),
		ReadOnly:  rawjson.Bool(fields.Get("annotations"), "readOnlyHint"),
		OpenWorld: rawjson.Bool(fields.Get("annotations"), "openWorldHint"),
	}
	if tool.Name == "" {
		return tool, errors.New("it has no name")
	}
	return tool, nil
}

// parseTool also reads how the tool is to be called on this connection.
func (c *conn) parseTool(fields rawjson.Object) (*Tool, error) {
	tool, err := parseTool(fields)
	if err != nil {
		return tool, err
	}
	tool.needsTask = !c.modern() && rawjson.Text(fields.Get("execution"), "taskSupport") == "required"
	schema := fields.Get("inputSchema")
	if c.modern() && c.stdio == nil && bytes.Contains(schema, []byte("x-mcp-header")) {
		tool.headers = &mcp.Tool{RawInputSchema: schema}
		return tool, mcp.ValidateParamHeaderAnnotations(tool.headers)
	}
	return tool, nil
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

// A pagedList is the items of every page of a list.
type pagedList struct {
	items []json.RawMessage
	life  time.Duration // the shortest ttlMs of a page, and at most a week
}

// pages gathers the items under key.
func (c *conn) pages(ctx context.Context, method, key string) (pagedList, error) {
	all := pagedList{life: LongestSaved}
	var params rawjson.Object
	seen := make(map[string]bool)
	for size := 0; ; {
		result, err := c.request(ctx, method, params, nil)
		if err != nil {
			return all, err
		}
		page := rawjson.Parse(result)
		all.items = append(all.items, rawjson.List(page.Get(key))...)
		ttl, err := strconv.ParseFloat(string(page.Get("ttlMs")), 64)
		if err == nil && ttl < float64(all.life.Milliseconds()) {
			all.life = time.Duration(max(ttl, 0) * float64(time.Millisecond))
		}
		cursor := page.Get("nextCursor")
		size += len(result)
		switch {
		case len(all.items) > c.cfg.MaxTools || len(seen) > c.cfg.MaxTools:
			return all, fmt.Errorf("it has more than the limit of %d %s (limits.tools)", c.cfg.MaxTools, key)
		case size > c.cfg.MaxMessage:
			return all, fmt.Errorf("its list is longer than the limit of %d bytes (limits.messageBytes)", c.cfg.MaxMessage)
		case rawjson.Absent(cursor) || string(cursor) == `""`:
			return all, nil
		case seen[string(cursor)]:
			return all, errors.New("its page cursor does not advance; report this to the server's makers")
		}
		seen[string(cursor)] = true
		params.Set("cursor", cursor)
	}
}
