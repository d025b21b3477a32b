package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/buildinfo"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// library is an MCP server with nothing in it. It agrees on versions, answers
// pings, and refuses what the protocol or the client's era does not have.
var library = sync.OnceValue(func() *server.MCPServer {
	return server.NewMCPServer("mcpbridge", buildinfo.Version())
})

var ownInfo = sync.OnceValue(func() json.RawMessage {
	return rawjson.Marshal(map[string]string{"name": "mcpbridge", "version": buildinfo.Version()})
})

func askLibrary(ctx context.Context, q *request) (json.RawMessage, error) {
	// The library cancels an earlier request with the same id, which may be another client's.
	asked := wire.Message{ID: rawjson.String(rand.Text()), Method: q.Method, Params: q.Params}
	encoded, err := json.Marshal(library().HandleMessage(ctx, asked.Bytes()))
	if err != nil {
		return nil, err
	}
	answer := wire.Split(encoded)
	if answer.Error != nil {
		return nil, rpc.DecodeError(answer.Error).RPC
	}
	return answer.Result, nil
}

// greet answers initialize and server/discover.
func (c *Client) greet(ctx context.Context, q *request) (json.RawMessage, error) {
	result, err := askLibrary(ctx, q)
	if err != nil {
		return nil, err
	}
	greeting := rawjson.Parse(result)
	if !q.modern() {
		c.handshake.Store(&terms{version: greeting.Text("protocolVersion"), capabilities: q.params.Get("capabilities")})
		c.introduce(q.params.Get("clientInfo"), q.params.Get("capabilities"))
	}
	catalogs, err := c.catalogsWithin(ctx, c.patience().greeting)
	if err != nil {
		return nil, err
	}
	if c.listener != nil {
		c.listener.begin(ctx)
	}
	greeting.Set("capabilities", c.capabilities(catalogs))
	if text := c.instructions(catalogs); text != "" {
		greeting.Set("instructions", rawjson.String(text))
	}
	if !c.merged() && len(catalogs) == 1 {
		showAs(&greeting, catalogs[0].Listing.Info)
	}
	return greeting.JSON(), nil
}

// showAs puts a server's own name in place of the bridge's, if it gave one that a client can read.
func showAs(greeting *rawjson.Object, info json.RawMessage) {
	if rawjson.Text(info, "name") == "" || rawjson.Kind(rawjson.Get(info, "version")) != '"' {
		return
	}
	if greeting.Get("serverInfo") != nil {
		greeting.Set("serverInfo", info)
		return
	}
	greeting.Set("_meta", rawjson.With(greeting.Get("_meta"), mcp.MetaKeyServerInfo, info))
}
