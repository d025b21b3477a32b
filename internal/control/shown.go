package control

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// These bound, in characters or members, what the CLI is sent for a call's lines.
const (
	shownText    = 400
	shownValue   = 100
	shownMembers = 12
)

// shown leaves of an event what the CLI shows, since an input or a result may be megabytes.
// A result's words are then in Text.
func shown(event tool.Event, params *Common) tool.Event {
	content := event.Content
	event.Content = nil
	switch {
	case event.Type != tool.EventResult:
		event.Input = nil
		return event
	case params.Client.Verbose:
		event.Text = cmp.Or(contentText(content), event.Text)
		return event
	case event.IsError:
		event.Text = safetext.Cut(event.Text, shownText)
	case params.Events:
		event.Text = safetext.Cut(strings.TrimSpace(contentText(content)), shownText)
	}
	event.Input = shortInput(event.Input, shownMembers)
	return event
}

// contentText returns the text of a result's blocks, with a name in place of each that has none.
func contentText(content json.RawMessage) string {
	if rawjson.Kind(content) != '[' {
		return cmp.Or(rawjson.Text(content), string(content))
	}
	var texts []string
	for raw := range rawjson.Items(content) {
		block := rawjson.Parse(raw)
		if block.Text("type") == "text" {
			texts = append(texts, block.Text("text"))
			continue
		}
		name := cmp.Or(block.Text("tool_name"), block.Text("title"), block.Text("type"))
		texts = append(texts, fmt.Sprintf("[%s]", name))
	}
	return strings.Join(texts, "\n")
}

// shortInput returns the start of a value in the same shape.
// Of an array or object that is nested in it, only the first member is kept.
func shortInput(input json.RawMessage, members int) json.RawMessage {
	if len(input) <= shownValue {
		return input
	}
	switch rawjson.Kind(input) {
	case '[':
		for first := range rawjson.Items(input) {
			return rawjson.Array(shortInput(first, 1))
		}
		return rawjson.Array()
	case '{':
		var short rawjson.Object
		for key, value := range rawjson.Members(input) {
			if len(short) == members {
				break
			}
			short = append(short, rawjson.Member{Key: safetext.Cut(key, shownValue), Value: shortInput(value, 1)})
		}
		return short.JSON()
	}
	return rawjson.String(safetext.Cut(cmp.Or(rawjson.Text(input), string(input)), shownValue))
}
