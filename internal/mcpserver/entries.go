package mcpserver

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Clients refuse a whole list for one entry that does not fit the protocol's
// schema. So such an entry is sanitized here, and any other passes as it is.

// kinds has the JSON type of each optional field that clients check, as [rawjson.Kind] names it.
var kinds = map[string]byte{
	"title": '"', "description": '"', "mimeType": '"', "size": '0', "icons": '[', "arguments": '[',
	"annotations": '{', "_meta": '{', "execution": '{', "outputSchema": '{',
}

func sanitizeFields(entry json.RawMessage) rawjson.Object {
	fields := slices.DeleteFunc(rawjson.Parse(entry), func(field rawjson.Member) bool {
		kind, checked := kinds[field.Key]
		return checked && rawjson.Kind(field.Value) != kind
	})
	for i, field := range fields {
		switch field.Key {
		case "icons":
			fields[i].Value = sanitizeItems(field.Value, "src")
		case "arguments":
			fields[i].Value = sanitizeItems(field.Value, "name")
		case "annotations", "execution":
			fields[i].Value = sanitizeDetails(field.Value)
		}
	}
	return fields
}

// sanitizeItems keeps the objects of an array that have the text which they need.
func sanitizeItems(array json.RawMessage, needed string) json.RawMessage {
	var items []json.RawMessage
	for it := range rawjson.Items(array) {
		if rawjson.Kind(rawjson.Get(it, needed)) == '"' {
			items = append(items, sanitizeDetails(it))
		}
	}
	return rawjson.Array(items...)
}

// sanitizeDetails sanitizes an object inside an entry.
func sanitizeDetails(object json.RawMessage) json.RawMessage {
	return slices.DeleteFunc(rawjson.Parse(object), func(field rawjson.Member) bool { return !isSound(field) }).JSON()
}

func toolEntry(t *gate.Tool, name string, modern bool) json.RawMessage {
	fields := sanitizeFields(t.JSON)
	fields.Set("name", rawjson.String(name))
	fields.Set("inputSchema", objectSchema(fields.Get("inputSchema")))
	if output := fields.Get("outputSchema"); output != nil && !modern {
		if rawjson.Text(output, "type") == "object" && compiles(objectSchema(output)) {
			fields.Set("outputSchema", objectSchema(output))
		} else {
			fields.Take("outputSchema")
		}
	}
	// The bridge follows a task itself, and a client would refuse to call a tool that needs one.
	if execution := fields.Get("execution"); rawjson.Text(execution, "taskSupport") == "required" {
		fields.Set("execution", rawjson.With(execution, "taskSupport", rawjson.String("optional")))
	}
	return fields.JSON()
}

func isSound(detail rawjson.Member) bool {
	kind := rawjson.Kind(detail.Value)
	text := rawjson.Text(detail.Value)
	switch detail.Key {
	case "title", "description", "mimeType":
		return kind == '"'
	case "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "required":
		return kind == 't' || kind == 'f'
	case "taskSupport":
		return text == "required" || text == "optional" || text == "forbidden"
	case "theme":
		return text == "light" || text == "dark"
	case "sizes":
		return areTexts(detail.Value)
	case "audience":
		isNoRole := func(role string) bool { return role != "user" && role != "assistant" }
		return areTexts(detail.Value) && !slices.ContainsFunc(rawjson.Texts(detail.Value), isNoRole)
	case "priority":
		priority, err := strconv.ParseFloat(string(detail.Value), 64)
		return err == nil && priority >= 0 && priority <= 1
	case "lastModified":
		_, err := time.Parse(time.RFC3339, text)
		return err == nil
	}
	return true
}

func areTexts(array json.RawMessage) bool {
	isNoText := func(it json.RawMessage) bool { return rawjson.Kind(it) != '"' }
	return rawjson.Kind(array) == '[' && !slices.ContainsFunc(rawjson.List(array), isNoText)
}

// objectSchema returns a schema whose top is as MCP demands.
func objectSchema(schema json.RawMessage) json.RawMessage {
	fields := rawjson.Parse(schema)
	fields.Set("type", rawjson.String("object"))
	if !areTexts(fields.Get("required")) {
		fields.Take("required")
	}
	if rawjson.Kind(fields.Get("properties")) != '{' {
		fields.Take("properties")
		return fields.JSON()
	}
	properties := rawjson.Parse(fields.Get("properties"))
	for i, property := range properties {
		switch rawjson.Kind(property.Value) {
		case '{':
		case 'f':
			properties[i].Value = json.RawMessage(`{"not":{}}`)
		default:
			properties[i].Value = empty
		}
	}
	fields.Set("properties", properties.JSON())
	return fields.JSON()
}
