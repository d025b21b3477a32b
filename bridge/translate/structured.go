package translate

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// mostCompared bounds how many parts or members are compared with the other side.
const mostCompared = 16

// frameworkKeys are those that server frameworks wrap any value in, so they say nothing about it.
var frameworkKeys = []string{"result", "content", "text", "value", "data", "output"}

// addStructured adds structuredContent to the parts that were read from content.
// Where one of the two says all that the other does, only that one is kept.
func addStructured(parts []Part, structured, content json.RawMessage) []Part {
	if repeats(structured, content, parts) {
		return parts
	}
	whole := Part{Text: string(rawjson.Clean(structured))}
	if len(parts) == 1 && parts[0].Data == nil && parts[0].URI == "" {
		text := json.RawMessage(parts[0].Text)
		if hasMember(structured, text) {
			return []Part{whole}
		}
		if rawjson.Kind(text) == '{' && rawjson.Check(text) == nil && hasMember(text, structured) {
			return parts
		}
	}
	return append(parts, whole)
}

// repeats reports whether structured says only what the content already does,
// directly or inside the one-key wrapper that it needs to be an object.
func repeats(structured, content json.RawMessage, parts []Part) bool {
	if len(parts) == 0 {
		return false
	}
	if sameContent(structured, content, parts) {
		return true
	}
	wrapper := rawjson.Parse(structured)
	if len(wrapper) != 1 {
		return false
	}
	key, value := wrapper[0].Key, wrapper[0].Value
	// A bare 3 or true does not say what {"deleted":3} does.
	needsKey := kindsByType["number"] + kindsByType["boolean"] + kindsByType["null"]
	if hasKind(needsKey, rawjson.Kind(value)) && !slices.Contains(frameworkKeys, key) {
		return false
	}
	return sameContent(value, content, parts)
}

func sameContent(value, content json.RawMessage, parts []Part) bool {
	if rawjson.Equal(value, content) || slices.EqualFunc(parts, rawjson.List(value), says) {
		return true
	}
	return slices.ContainsFunc(parts[:min(len(parts), mostCompared)], func(p Part) bool { return says(p, value) })
}

func says(p Part, value json.RawMessage) bool {
	if p.Data != nil {
		return false
	}
	return rawjson.Kind(value) == '"' && rawjson.Text(value) == p.Text || rawjson.Equal([]byte(p.Text), value)
}

// hasMember reports whether value is that of one of the object's keys.
func hasMember(object, value json.RawMessage) bool {
	members := rawjson.Parse(object)
	return slices.ContainsFunc(members[:min(len(members), mostCompared)], func(m rawjson.Member) bool {
		return rawjson.Equal(value, m.Value)
	})
}
