package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ownFields are those that the loop sets, each with what to do instead.
func ownFields() map[string]string {
	return map[string]string{
		"model":       advice.Pick("use --model", "use Request.Model"),
		"max_tokens":  advice.Pick("use --max-tokens", "use Limits.MaxTokens"),
		"system":      advice.Pick("use --system", "use Request.System"),
		"tool_choice": advice.Pick("use --tool-choice", "use Request.ToolChoice"),
		"betas":       advice.Pick(`use --beta, or "betas" beside "request"`, "use Request.Betas"),
		"messages":    "give a prompt",
		"stream":      "the loop always streams",
		"compaction":  "the loop compacts when that is due",
		"thread":      "the history is kept here",
	}
}

// CheckRequest says what is wrong with further fields and betas, such as a field that the loop sets itself.
func CheckRequest(request json.RawMessage, betas []string) error {
	for _, beta := range betas {
		if beta == "" || strings.ContainsFunc(beta, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' }) {
			return tool.Usagef("%q is not the name of a beta; give each one by itself, such as compact-2026-01-12", beta)
		}
	}
	if rawjson.Absent(request) {
		return nil
	}
	if rawjson.Check(request) != nil || rawjson.Kind(request) != '{' {
		return tool.Usagef(`"request" must be a JSON object of Messages API fields`)
	}
	for key, value := range rawjson.Members(request) {
		if instead, own := ownFields()[key]; own {
			return tool.Usagef("the request's %q is the loop's own; %s", key, instead)
		}
		if key == "tools" && !rawjson.Absent(value) && !areServerTools(value) {
			return tool.Usagef(`the request's "tools" must be a list of the API's own tools, each with its "type", ` +
				`such as [{"type": "web_search_20260318", "name": "web_search"}]`)
		}
	}
	return nil
}

func areServerTools(tools json.RawMessage) bool {
	custom := func(definition json.RawMessage) bool {
		return slices.Contains([]string{"", "custom"}, rawjson.Text(definition, "type"))
	}
	return rawjson.Kind(tools) == '[' && !slices.ContainsFunc(rawjson.List(tools), custom)
}

// MergeRequest lays over on under. Objects are merged key by key, unless the
// later one has a "type". A null stays, and stands for no value.
func MergeRequest(under, over json.RawMessage) json.RawMessage {
	if over == nil {
		return under
	}
	if rawjson.Kind(under) != '{' || rawjson.Kind(over) != '{' || rawjson.Get(over, "type") != nil {
		return over
	}
	merged := rawjson.Parse(under)
	for key, value := range rawjson.Members(over) {
		merged.Set(key, MergeRequest(merged.Get(key), value))
	}
	return merged.JSON()
}
