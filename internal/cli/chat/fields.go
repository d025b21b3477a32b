package chat

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// requestFields returns the further fields that the flags ask for, or nil. --set is laid over the others.
func (o *runOptions) requestFields() (json.RawMessage, error) {
	var request json.RawMessage
	if o.effort != "" {
		request = setField(request, "output_config.effort", rawjson.String(o.effort))
	}
	if o.think {
		request = setField(request, "thinking", json.RawMessage(`{"type":"adaptive"}`))
	}
	if o.schema != "" {
		schema, err := kit.ReadJSON(o.schema)
		if err != nil {
			return nil, err
		}
		if rawjson.Kind(schema) != '{' {
			return nil, tool.Usagef(`%s must hold a JSON Schema, such as {"type": "object", …}`, kit.InputName(o.schema))
		}
		request = setField(request, "output_config.format.type", rawjson.String("json_schema"))
		request = setField(request, "output_config.format.schema", rawjson.Clean(schema))
	}
	schema := rawjson.Get(request, "output_config", "format", "schema")
	for _, field := range o.fields {
		path, value, err := parseAssignment(field)
		if err != nil {
			return nil, err
		}
		request = setField(request, path, value)
		if schema != nil && rawjson.Absent(rawjson.Get(request, "output_config", "format", "schema")) {
			return nil, tool.Usagef("--set %s would drop the schema of --schema; leave one of them out", path)
		}
	}
	thinks := slices.Contains([]string{"adaptive", "enabled"}, rawjson.Text(request, "thinking", "type"))
	if o.think && thinks && rawjson.Get(request, "thinking", "display") == nil {
		request = setField(request, "thinking.display", rawjson.String("summarized"))
	}
	return request, nil
}

// setField returns object with value merged in at a path of keys that are joined by dots.
func setField(object json.RawMessage, path string, value json.RawMessage) json.RawMessage {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		return rawjson.With(object, key, setField(rawjson.Get(object, key), rest, value))
	}
	return rawjson.With(object, key, agent.MergeRequest(rawjson.Get(object, key), value))
}

// parseAssignment reads the argument of --set.
func parseAssignment(field string) (path string, value json.RawMessage, err error) {
	path, text, found := strings.Cut(field, "=")
	if !found || slices.Contains(strings.Split(path, "."), "") {
		return "", nil, tool.Usagef("--set %s: write KEY=JSON, such as metadata.user_id=ann", field)
	}
	if isBareWord(text) {
		return path, rawjson.String(text), nil
	}
	if err := rawjson.Check([]byte(text)); err != nil {
		return "", nil, tool.Usagef(`--set %s: the value is not JSON (%w); a text needs quotes, as in '%[1]s="a text"'`,
			path, err)
	}
	return path, rawjson.Clean([]byte(text)), nil
}

// isBareWord reports whether text can only be meant as a string.
func isBareWord(text string) bool {
	if slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text)) {
		return false
	}
	return regexp.MustCompile(`^\pL[\pL\d_.:/@-]*$`).MatchString(text)
}
