package mcpserver

import (
	"cmp"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

// A feature is in the versions of MCP from since, up to but without until. Versions are dates, and sort as text.
type feature struct{ since, until string }

var (
	notFoundErrors    = feature{until: mcp.ProtocolVersion20260728}
	urlErrors         = feature{since: mcp.ProtocolVersion20251125, until: mcp.ProtocolVersion20260728}
	structuredObjects = feature{since: mcp.ProtocolVersion20250618}

	// laterBlocks are the kinds of content that the first version lacks. An unknown kind passes as it is.
	laterBlocks = map[string]feature{
		"audio":         {since: mcp.ProtocolVersion20250326},
		"resource_link": {since: mcp.ProtocolVersion20250618},
	}
)

// has reports whether the client's version has f.
func (q *request) has(f feature) bool {
	version := cmp.Or(q.version, mcp.ProtocolVersion20251125)
	return version >= f.since && (f.until == "" || version < f.until)
}

// inOlderTerms converts what a result holds and the version of a client of the handshake era lacks.
func (q *request) inOlderTerms(result json.RawMessage) json.RawMessage {
	switch q.Method {
	case string(mcp.MethodToolsCall):
		result = q.withStructureAsText(result)
		if q.lacksBlocks() {
			return withEach(result, "content", q.olderBlock)
		}
	case string(mcp.MethodPromptsGet):
		if q.lacksBlocks() {
			return withEach(result, "messages", q.olderMessage)
		}
	}
	return result
}

// lacksBlocks spares most clients the walk through a result.
func (q *request) lacksBlocks() bool {
	for _, kind := range laterBlocks {
		if !q.has(kind) {
			return true
		}
	}
	return false
}

// withStructureAsText stands in for structured content, which had to be an object until 2026-07-28.
func (q *request) withStructureAsText(result json.RawMessage) json.RawMessage {
	structured := rawjson.Get(result, "structuredContent")
	isObject := rawjson.Kind(structured) == '{'
	if structured == nil || isObject && q.has(structuredObjects) {
		return result
	}
	fields := rawjson.Parse(result)
	if !isObject {
		fields.Take("structuredContent")
	}
	if len(rawjson.List(fields.Get("content"))) == 0 {
		fields.Set("content", rawjson.Array(textblock.New(string(structured))))
	}
	return fields.JSON()
}

func (q *request) olderMessage(message json.RawMessage) json.RawMessage {
	if block := rawjson.Get(message, "content"); block != nil {
		return rawjson.With(message, "content", q.olderBlock(block))
	}
	return message
}

// olderBlock turns a kind that the client lacks into an embedded resource if it has data, and else into text.
func (q *request) olderBlock(block json.RawMessage) json.RawMessage {
	kind := rawjson.Text(block, "type")
	if q.has(laterBlocks[kind]) {
		return block
	}
	fields := rawjson.Parse(block)
	annotations := fields.Take("annotations")
	if data := fields.Get("data"); data != nil {
		contents := rawjson.Object{{Key: "uri", Value: rawjson.String("mcpbridge:" + kind)}, {Key: "blob", Value: data}}
		contents.Set("mimeType", rawjson.String(fields.Text("mimeType")))
		block = gate.ResourceBlock(contents.JSON())
	} else {
		fields.Take("icons") // which may be whole pictures
		block = textblock.New(string(fields.JSON()))
	}
	if annotations != nil {
		return rawjson.With(block, "annotations", annotations)
	}
	return block
}
