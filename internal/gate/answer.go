package gate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// An answer is the result of a relayed request. Hooks know only the result of a
// tool, so they are shown its items as content blocks, and their changes are carried back.
type answer struct {
	method string
	params json.RawMessage
	result json.RawMessage
	items  []json.RawMessage
	shown  json.RawMessage
}

const (
	readMethod     = "resources/read"
	promptMethod   = "prompts/get"
	completeMethod = "completion/complete"
)

func newAnswer(method string, params, result json.RawMessage) *answer {
	a := &answer{method: method, params: params, result: result}
	switch method {
	case readMethod:
		a.items = rawjson.List(rawjson.Get(result, "contents"))
	case promptMethod:
		a.items = rawjson.List(rawjson.Get(result, "messages"))
	case completeMethod:
		a.items = rawjson.List(rawjson.Get(result, "completion", "values"))
	default: // an extension's, which is shown whole as a text
		a.shown = tool.TextResult(string(result))
		return a
	}
	var blocks []json.RawMessage
	for _, item := range a.items {
		blocks = append(blocks, a.block(item))
	}
	shown := rawjson.Parse(result) // with its other fields, such as a prompt's description
	for _, key := range []string{"contents", "messages", "completion"} {
		shown.Take(key)
	}
	shown.Set("content", rawjson.Array(blocks...))
	a.shown = shown.JSON()
	return a
}

// ResourceBlock returns an item of the result of resources/read as a content block.
func ResourceBlock(contents json.RawMessage) json.RawMessage {
	return rawjson.Object{{Key: "type", Value: rawjson.String("resource")}, {Key: "resource", Value: contents}}.JSON()
}

func (a *answer) block(item json.RawMessage) json.RawMessage {
	switch a.method {
	case readMethod:
		return ResourceBlock(item)
	case promptMethod:
		if content := rawjson.Get(item, "content"); content != nil {
			return content
		}
		return json.RawMessage("{}")
	}
	return rawjson.Object{{Key: "type", Value: rawjson.String("text")}, {Key: "text", Value: item}}.JSON()
}

// from returns the method's result, given what the hooks made of the one that they were shown.
func (a *answer) from(changed json.RawMessage) (json.RawMessage, error) {
	if bytes.Equal(changed, a.shown) {
		return a.result, nil
	}
	if wire.IsExtension(a.method) {
		whole := []byte(strings.Join(textblock.Texts(rawjson.List(rawjson.Get(changed, "content"))), "\n"))
		if rawjson.Kind(whole) != '{' || rawjson.Check(whole) != nil {
			return nil, fmt.Errorf("%s ran, but its result is withheld: a hook made it no JSON object", a.method)
		}
		return wire.OneLine(whole), nil
	}
	var items []json.RawMessage
	fields := rawjson.Parse(changed)
	for i, block := range rawjson.List(fields.Take("content")) {
		items = append(items, a.item(i, block))
	}
	list := rawjson.Array(items...)
	switch a.method {
	case readMethod:
		fields.Set("contents", list)
	case promptMethod:
		fields.Set("messages", list)
	default:
		fields.Set("completion", rawjson.With(rawjson.Get(a.result, "completion"), "values", list))
	}
	return fields.JSON(), nil
}

func (a *answer) item(i int, block json.RawMessage) json.RawMessage {
	text := rawjson.String(rawjson.Text(block, "text"))
	switch {
	case a.method == readMethod && rawjson.Get(block, "resource") != nil:
		return rawjson.Get(block, "resource")
	case a.method == readMethod:
		return rawjson.Object{{Key: "uri", Value: rawjson.Get(a.params, "uri")}, {Key: "text", Value: text}}.JSON()
	case a.method == promptMethod && i < len(a.items):
		return rawjson.With(a.items[i], "content", block)
	case a.method == promptMethod:
		return rawjson.With(json.RawMessage(`{"role":"user"}`), "content", block)
	}
	return text
}
