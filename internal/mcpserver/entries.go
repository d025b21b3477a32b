package mcpserver

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Clients refuse a whole list for one entry that does not fit the protocol's
// schema. So such an entry is mended here, and any other passes as it is.

// kinds has the JSON type of each optional field that clients check, as [rawjson.Kind] names it.
var kinds = map[string]byte{
	"title": '"', "description": '"', "mimeType": '"', "size": '0', "icons": '[', "arguments": '[',
	"annotations": '{', "_meta": '{', "execution": '{', "outputSchema": '{',
}

func soundFields(entry json.RawMessage) rawjson.Object {
	return slices.DeleteFunc(rawjson.Parse(entry), func(field rawjson.Member) bool {
		kind, checked := kinds[field.Key]
		return checked && rawjson.Kind(field.Value) != kind
	})
}

func toolEntry(t *gate.Tool, name string, modern bool) json.RawMessage {
	fields := soundFields(t.JSON)
	fields.Set("name", rawjson.String(name))
	fields.Set("inputSchema", objectSchema(fields.Get("inputSchema")))
	if output := fields.Get("outputSchema"); output != nil && !modern {
		if rawjson.Text(output, "type") == "object" {
			fields.Set("outputSchema", objectSchema(output))
		} else {
			fields.Take("outputSchema")
		}
	}
	if annotations := fields.Get("annotations"); annotations != nil {
		fields.Set("annotations", slices.DeleteFunc(rawjson.Parse(annotations), isUnsoundAnnotation).JSON())
	}
	// The bridge follows a task itself, and a client would refuse to call a tool that needs one.
	if execution := fields.Get("execution"); rawjson.Text(execution, "taskSupport") == "required" {
		fields.Set("execution", rawjson.With(execution, "taskSupport", rawjson.String("optional")))
	}
	return fields.JSON()
}

func isUnsoundAnnotation(field rawjson.Member) bool {
	kind := rawjson.Kind(field.Value)
	switch field.Key {
	case "title":
		return kind != '"'
	case "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint":
		return kind != 't' && kind != 'f'
	}
	return false
}

// objectSchema returns a schema whose top is as MCP demands.
func objectSchema(schema json.RawMessage) json.RawMessage {
	fields := rawjson.Parse(schema)
	fields.Set("type", rawjson.String("object"))
	if required := fields.Get("required"); rawjson.Kind(required) != '[' ||
		len(rawjson.Texts(required)) != len(rawjson.List(required)) {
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
