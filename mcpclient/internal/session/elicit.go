package session

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// elicit puts a server's question to the flight's caller. A nil flight declines.
func (f *Flight) elicit(params json.RawMessage) json.RawMessage {
	declined := json.RawMessage(`{"action":"decline"}`)
	if f == nil || f.call.Elicit == nil || f.ctx.Err() != nil || rawjson.Kind(params) != '{' {
		return declined
	}
	defer f.pause()()
	answer, err := f.call.Elicit(f.ctx, params)
	if err != nil || rawjson.Check(answer) != nil {
		return declined
	}
	answer = wire.OneLine(answer)
	switch rawjson.Text(answer, "action") {
	case "accept":
		return withDefaults(answer, rawjson.Get(params, "requestedSchema", "properties"))
	case "cancel", "decline":
		return answer
	default:
		return declined
	}
}

// withDefaults fills in the fields of a form that the person left out.
func withDefaults(answer, fields json.RawMessage) json.RawMessage {
	if fields == nil {
		return answer
	}
	content := rawjson.Parse(rawjson.Get(answer, "content"))
	for name, field := range rawjson.Members(fields) {
		if value := rawjson.Get(field, "default"); !rawjson.Absent(value) && content.Get(name) == nil {
			content.Set(name, value)
		}
	}
	return rawjson.With(answer, "content", content.JSON())
}
