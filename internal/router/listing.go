package router

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// convert returns a listing as a model may read it.
func (s *source) convert(listing *mcpclient.Listing) *tool.Listing {
	instructions, _ := s.forModel(rawjson.String(listing.Instructions))
	return &tool.Listing{
		Tools:        s.convertTools(listing.Tools),
		AppTools:     s.convertTools(listing.AppTools),
		Instructions: rawjson.Text(instructions),
		Resources:    listing.Resources,
		Capabilities: listing.Capabilities,
		Info:         listing.Info,
		Skipped:      listing.Skipped,
	}
}

func (s *source) convertTools(tools []*mcpclient.Tool) []tool.Tool {
	converted := make([]tool.Tool, len(tools))
	for i, t := range tools {
		converted[i] = tool.Tool{Name: t.Name, ReadOnly: t.ReadOnly, OpenWorld: t.OpenWorld}
		converted[i].JSON, converted[i].Invisible = s.forModel(t.JSON)
		if description, given := s.entry.spec.Descriptions[t.Name]; given {
			visible, _ := s.forModel(rawjson.String(description))
			converted[i].JSON = rawjson.With(converted[i].JSON, "description", visible)
		}
	}
	return converted
}

// forModel takes credentials and invisible text out of what a server lists. It also returns that text.
func (s *source) forModel(listed json.RawMessage) (clean json.RawMessage, invisible string) {
	if safetext.MayHaveTags(listed) {
		listed = rawjson.MapStrings(listed, func(_, text string) string {
			visible, spelled := safetext.WithoutTags(text)
			invisible += spelled
			return visible
		})
	}
	return s.share.Mask(listed), invisible
}
