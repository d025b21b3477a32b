package mcpserver

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// capabilities returns all that may come with a server that is added later, or else those of the one that is shown.
func (c *Client) capabilities(catalogs []*gate.Catalog) json.RawMessage {
	offers := func(capability ...string) bool {
		switch {
		case c.view.Search:
			return false
		case c.merged():
			return true
		case len(catalogs) != 1:
			return false
		}
		unknown := catalogs[0].Listing.Capabilities == nil
		return unknown || catalogs[0].Offers(capability...)
	}
	changes := json.RawMessage(`{"listChanged":true}`)
	all := rawjson.Object{{Key: "tools", Value: changes}}
	if offers("prompts") {
		all.Set("prompts", changes)
	}
	if offers("resources") {
		all.Set("resources", rawjson.With(changes, "subscribe", rawjson.Marshal(offers("resources", "subscribe"))))
	}
	for _, capability := range []string{"logging", "completions"} {
		if offers(capability) {
			all.Set(capability, empty)
		}
	}
	return all.JSON()
}
