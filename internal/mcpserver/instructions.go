package mcpserver

import "github.com/mcpbridge/mcpbridge/internal/gate"

func (c *Client) instructions(catalogs []*gate.Catalog) string {
	if !c.merged() && len(catalogs) == 1 {
		return catalogs[0].Listing.Instructions
	}
	return c.scope.Router.Agent.Instructions(&c.caller, catalogs)
}
