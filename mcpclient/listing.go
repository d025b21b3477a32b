package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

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
}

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
	entries, err := c.pages(ctx, string(mcp.MethodToolsList), "tools")
	if rpc, ok := errors.AsType[*RPCError](err); ok && rpc.Code == mcp.METHOD_NOT_FOUND && !c.offers("tools") {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing its tools failed: %w", err)
	}
	listing := &Listing{Instructions: rawjson.Text(c.hello, "instructions"), Resources: c.offers("resources")}
	seen := make(map[string]bool, len(entries))
	for i, entry := range entries {
		tool, err := c.parseTool(entry)
		switch {
		case err != nil:
			listing.Skipped = append(listing.Skipped, fmt.Sprintf("tool %d %q: %v", i+1, tool.Name, err))
		case seen[tool.Name]:
			listing.Skipped = append(listing.Skipped, fmt.Sprintf("tool %d %q: an earlier tool has that name", i+1, tool.Name))
		default:
			seen[tool.Name] = true
			listing.Tools = append(listing.Tools, tool)
		}
	}
	return listing, nil
}

func (c *conn) offers(capability string) bool {
	return !rawjson.Absent(rawjson.Get(c.hello, "capabilities", capability))
}

func (c *conn) parseTool(entry json.RawMessage) (*Tool, error) {
	fields := rawjson.Parse(entry)
	tool := &Tool{
		Name:      fields.Text("name"),
		JSON:      entry,
		ReadOnly:  rawjson.Bool(fields.Get("annotations"), "readOnlyHint"),
		OpenWorld: rawjson.Bool(fields.Get("annotations"), "openWorldHint"),
		needsTask: !c.modern() && rawjson.Text(fields.Get("execution"), "taskSupport") == "required",
	}
	if tool.Name == "" {
		return tool, errors.New("it has no name")
	}
	if schema := fields.Get("inputSchema"); c.modern() && c.stdio == nil && bytes.Contains(schema, []byte("x-mcp-header")) {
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

// pages gathers the items under key from every page of a list.
func (c *conn) pages(ctx context.Context, method, key string) ([]json.RawMessage, error) {
	var items []json.RawMessage
	var params rawjson.Object
	seen := make(map[string]bool)
	for size := 0; ; {
		page, err := c.request(ctx, method, params, nil)
		if err != nil {
			return nil, err
		}
		items = append(items, rawjson.List(rawjson.Get(page, key))...)
		cursor := rawjson.Get(page, "nextCursor")
		size += len(page)
		switch {
		case len(items) > c.cfg.MaxTools || len(seen) > c.cfg.MaxTools:
			return nil, fmt.Errorf("it has more than the limit of %d %s (limits.tools)", c.cfg.MaxTools, key)
		case size > c.cfg.MaxMessage:
			return nil, fmt.Errorf("its list is longer than the limit of %d bytes (limits.messageBytes)", c.cfg.MaxMessage)
		case rawjson.Absent(cursor) || string(cursor) == `""`:
			return items, nil
		case seen[string(cursor)]:
			return nil, errors.New("its page cursor does not advance; report this to the server's makers")
		}
		seen[string(cursor)] = true
		params.Set("cursor", cursor)
	}
}
