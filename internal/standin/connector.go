package standin

import (
	"encoding/json"
	"slices"
)

// AllowConnector makes the stand-in take remote MCP servers from now on, as the real API does. It never
// contacts them. By default it refuses all of the connector, which the bridge must remove for its own servers.
func (s *Server) AllowConnector() { s.memory.connector.Store(true) }

func (r *Request) usesConnector() bool { return given(r.MCPServers) && r.memory.connector.Load() }

func (r *Request) checkConnector() *Refusal {
	toolsets := 0
	for _, tool := range r.Tools {
		if tool.Type == "mcp_toolset" {
			toolsets++
		}
	}
	if !r.usesConnector() {
		if r.hasBeta("mcp-client-") || given(r.MCPServers) || toolsets > 0 {
			return invalid("mcp_servers: the connector's beta, servers and toolsets must not come upstream")
		}
		return nil
	}
	var servers []json.RawMessage
	lacksURL := func(server json.RawMessage) bool { return textAt(server, "url") == "" }
	switch {
	case !r.hasBeta("mcp-client-"):
		return invalid("mcp_servers: this needs a beta that starts with mcp-client-")
	case json.Unmarshal(r.MCPServers, &servers) != nil || slices.ContainsFunc(servers, lacksURL):
		return invalid("mcp_servers: each server needs a url")
	case toolsets != len(servers) && !r.hasBeta("mcp-client-2025-04-04"):
		return invalid("mcp_servers: each server needs exactly one toolset")
	}
	return nil
}
