package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A server of 2025-11-25 may refuse a request until its user has opened a web page, as to sign in. No other version
// has that error. Its client is asked to open the page, or else is told of it in words.

// needsPage returns err if it is such a refusal, and else nil.
func needsPage(err error) *mcpclient.RPCError {
	if refusal, ok := errors.AsType[*mcpclient.RPCError](err); ok && refusal.Code == mcp.URL_ELICITATION_REQUIRED {
		return refusal
	}
	return nil
}

func pagesOf(refusal *mcpclient.RPCError) []json.RawMessage {
	return rawjson.List(rawjson.Get(refusal.Data, "elicitations"))
}

// askingForPages sends a refused request again once the user has agreed to open its pages, as the server expects.
func (c *Client) askingForPages(ctx context.Context, q *request, send func() gate.CallResult) gate.CallResult {
	const mostRepeats = 3 // a yes may come before the user is done with the page
	ending := send()
	for range mostRepeats {
		refusal := needsPage(ending.SourceErr)
		if refusal == nil || q.has(urlErrors) || !c.opens(ctx, q, ending.Record.Server, pagesOf(refusal)) {
			break
		}
		ending = send()
	}
	return ending
}

// opens reports whether the client's user agrees to open all the pages.
func (c *Client) opens(ctx context.Context, q *request, server string, pages []json.RawMessage) bool {
	for _, page := range pages {
		question := rawjson.Parse(page)
		question.Set("mode", rawjson.String("url"))
		question.Take("elicitationId")
		answer, err := c.elicit(ctx, q, server, question.JSON())
		if err != nil || rawjson.Text(answer, "action") != "accept" {
			return false
		}
	}
	return len(pages) > 0
}

func pagesInWords(refusal *mcpclient.RPCError) string {
	text := refusal.Message
	for _, page := range pagesOf(refusal) {
		text += fmt.Sprintf("\nThe user must first open %s (%s)", rawjson.Text(page, "url"), rawjson.Text(page, "message"))
	}
	return text
}
