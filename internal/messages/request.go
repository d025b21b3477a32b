package messages

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// mayNameServers saves most requests from being parsed. It is false only if no string
// in data can hold "mcp_tool" or an envelope, whether spelled plainly or with escapes.
func mayNameServers(data []byte) bool {
	if bytes.Contains(data, []byte("mcp_tool")) || bytes.Contains(data, []byte(envelopePrefix)) {
		return true
	}
	for {
		_, rest, found := bytes.Cut(data, []byte(`\u00`))
		if !found || len(rest) == 0 {
			return false
		}
		if '5' <= rest[0] && rest[0] <= '7' { // the underscore and the small letters
			return true
		}
		data = rest
	}
}

// namedServers returns the servers of a request's toolsets, and of the listings and calls in its history.
func namedServers(body []byte) []string {
	var servers []string
	fields := rawjson.Parse(body)
	for declared := range rawjson.Items(fields.Get("tools")) {
		if rawjson.Text(declared, "type") == "mcp_toolset" {
			servers = append(servers, rawjson.Text(declared, "mcp_server_name"))
		}
	}
	for message := range rawjson.Items(fields.Get("messages")) {
		if rawjson.Text(message, "role") != "assistant" {
			continue
		}
		for block := range rawjson.Items(rawjson.Get(message, "content")) {
			switch rawjson.Text(block, "type") {
			case "mcp_tool_listing":
				servers = append(servers, rawjson.Text(block, "mcp_server_name"))
			case "mcp_tool_use":
				servers = append(servers, rawjson.Text(block, "server_name"))
			}
		}
	}
	return servers
}

// A request is a caller's request that the bridge has a part in.
type request struct {
	fields   rawjson.Object // what is left goes upstream as it is
	tools    []json.RawMessage
	declared []string // the servers that the caller reaches by URL
	header   http.Header
	listings bool // the caller's beta has mcp_tool_listing
	implied  bool // the caller named no local toolset, and has those of its profile
	unsealed bool // its history had envelopes
	router   *router.Router
	caller   *tool.Caller // its Servers are those of the local toolsets
}

func (h *Handler) readRequest(r *http.Request, body []byte, scope *router.Router, profile string) *request {
	q := &request{
		fields: rawjson.Parse(rawjson.Clean(body)),
		router: scope,
		caller: &tool.Caller{Via: "http", Profile: profile},
	}
	for server := range rawjson.Items(q.fields.Get("mcp_servers")) {
		q.declared = append(q.declared, rawjson.Text(server, "name"))
	}
	if q.declared == nil {
		q.fields.Take("mcp_servers")
	}
	q.tools = rawjson.List(q.fields.Take("tools"))
	for _, declared := range q.tools {
		server := rawjson.Text(declared, "mcp_server_name")
		if rawjson.Text(declared, "type") != "mcp_toolset" || !q.isLocal(server) {
			continue
		}
		q.caller.Servers = append(q.caller.Servers, server)
		if !reachesResources(declared) {
			q.caller.NoResources = append(q.caller.NoResources, server)
		}
	}
	q.header = http.Header{"Via": append(slices.Clone(r.Header["Via"]), h.service.via)}
	for name, values := range r.Header {
		if strings.HasPrefix(name, "Anthropic-") && name != "Anthropic-Beta" {
			q.header[name] = values
		}
	}
	q.readBetas(r.Header["Anthropic-Beta"])
	return q
}

// unseal puts the turns of the history's envelopes in their places.
func (q *request) unseal() error {
	messages, err := unseal(rawjson.List(q.fields.Get("messages")))
	if err != nil {
		return err
	}
	q.fields.Set("messages", rawjson.Array(messages...))
	q.unsealed = true
	return nil
}

// readBetas keeps the connector's betas for upstream only if the caller has hosted servers.
func (q *request) readBetas(lines []string) {
	var kept []string
	for _, beta := range strings.Fields(strings.ReplaceAll(strings.Join(lines, " "), ",", " ")) {
		date, connector := strings.CutPrefix(beta, "mcp-client-")
		if connector && date >= "2026-09-15" {
			q.listings = true
		}
		if !connector || q.declared != nil {
			kept = append(kept, beta)
		}
	}
	if kept != nil {
		q.header.Set("Anthropic-Beta", strings.Join(kept, ","))
	}
}

// isLocal reports whether a toolset of that server is the bridge's to serve.
func (q *request) isLocal(server string) bool {
	if slices.Contains(q.declared, server) || !q.router.Gate.Serves(server) {
		return false
	}
	return q.caller.Profile == "" || q.router.Gate.CheckServer(q.caller, server) == nil
}

// isOurs reports whether a block in the history that names that server came from the bridge.
func (q *request) isOurs(server string) bool {
	return q.isLocal(server) || server == gate.Reserved && !slices.Contains(q.declared, server)
}
