package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// CheckParams are those of server/check.
type CheckParams struct {
	Common
	Name string `json:"name"`
}

// Checked is the result of server/check.
type Checked struct {
	Server mcpclient.Status `json:"server"`
	// Tools are the server's own names for those that the caller may use.
	Tools []string `json:"tools"`
}

// check starts one server, and says how it stands once it is ready, has failed or the timeout has passed.
func (s *session) check(ctx context.Context, c *tool.Caller, params *CheckParams) (json.RawMessage, error) {
	r := s.scope.Router()
	if err := r.Gate.CheckServer(c, params.Name); err != nil {
		return nil, err
	}
	c.Servers = []string{params.Name}
	waiting, cancel := withinTimeout(ctx, c)
	defer cancel()
	var checked Checked
	if view, err := r.Gate.View(waiting, c, tool.ToCall); err == nil { // the status has any failure
		for _, catalog := range view.Catalogs {
			for _, t := range catalog.Tools {
				if !r.Gate.Denies(c, t) {
					checked.Tools = append(checked.Tools, t.Name)
				}
			}
		}
	}
	all := r.Status(c)
	at := slices.IndexFunc(all, func(status mcpclient.Status) bool { return status.Name == params.Name })
	if at < 0 {
		return nil, tool.Usagef("server %q has left the config", params.Name)
	}
	checked.Server = all[at]
	return rawjson.Marshal(checked), nil
}
