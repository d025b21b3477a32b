package standin

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var (
	toolName   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	key        = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	builtIn    = regexp.MustCompile(`^(\w+_\d{8}|tool_search_tool_(bm25|regex)|mcp_toolset)$`)
	metaschema = sync.OnceValue(func() *jsonschema.Schema {
		return jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	})
	verdicts sync.Map // by schema, as every turn resends them all
)

// A Tool is a definition.
type Tool struct {
	Name           string          `json:"name"`
	Type           string          `json:"type,omitempty"`
	Description    json.RawMessage `json:"description,omitempty"`
	Schema         json.RawMessage `json:"input_schema"`
	Deferred       bool            `json:"defer_loading,omitempty"`
	CacheControl   *Mark           `json:"cache_control,omitempty"`
	Strict         bool            `json:"strict,omitempty"`
	Examples       json.RawMessage `json:"input_examples,omitempty"`
	EagerInput     bool            `json:"eager_input_streaming,omitempty"`
	AllowedCallers []string        `json:"allowed_callers,omitempty"`
}

// UnmarshalJSON refuses unknown fields, except in the tools that Anthropic defines, which have options of their own.
func (t *Tool) UnmarshalJSON(data []byte) error {
	type fields Tool
	if err := json.Unmarshal(data, (*fields)(t)); err != nil || t.isBuiltIn() {
		return err
	}
	return decodeStrictly(data, new(fields))
}

func (t Tool) isBuiltIn() bool { return t.Type != "" && builtIn.MatchString(t.Type) }

func (r *Request) checkTools() *Refusal {
	names := make(map[string]bool)
	loaded := 0
	for i, tool := range r.Tools {
		if problem := tool.check(); problem != "" {
			return invalid("tools.%d.%s", i, problem)
		}
		if tool.Name != "" && names[tool.Name] {
			return invalid("tools: Tool names must be unique")
		}
		names[tool.Name] = true
		if !tool.Deferred {
			loaded++
		}
	}
	if len(r.Tools) > 0 && loaded == 0 || len(r.Tools)-loaded > 10_000 {
		return invalid("tools: at least one tool must be loaded, and at most 10000 deferred")
	}
	return nil
}

// check returns "", or the path and nature of a problem.
func (t Tool) check() string {
	switch {
	case t.Deferred && t.CacheControl != nil:
		return "cache_control: a deferred tool cannot have cache_control"
	case t.isBuiltIn() && t.Schema != nil:
		return t.Type + ".input_schema: Extra inputs are not permitted"
	case t.isBuiltIn():
		return ""
	case t.Type != "" && t.Type != "custom":
		return "type: unknown tool type " + t.Type
	case !toolName.MatchString(t.Name):
		return "custom.name: String should match pattern"
	case t.Description != nil && t.Description[0] != '"':
		return "custom.description: Input should be a valid string"
	}
	verdict, known := verdicts.Load(string(t.Schema))
	if !known {
		verdict = checkSchema(t.Schema)
		verdicts.Store(string(t.Schema), verdict)
	}
	if verdict != "" {
		return "custom.input_schema: " + verdict.(string)
	}
	return ""
}

func checkSchema(data []byte) string {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	root, _ := value.(object)
	switch {
	case err != nil || root["type"] != "object":
		return "type: Input should be 'object'"
	case root["oneOf"] != nil || root["anyOf"] != nil || root["allOf"] != nil:
		return "input_schema does not support oneOf, allOf, or anyOf at the top level"
	case metaschema().Validate(value) != nil:
		return "JSON schema is invalid"
	case hasBadKey(root):
		return "Property keys should match pattern"
	}
	return ""
}

func hasBadKey(schema any) bool {
	if list, ok := schema.([]any); ok {
		return slices.ContainsFunc(list, hasBadKey)
	}
	keywords, _ := schema.(object)
	for keyword, value := range keywords {
		switch keyword {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
			members, _ := value.(object)
			for name, member := range members {
				if keyword == "properties" && !key.MatchString(name) || hasBadKey(member) {
					return true
				}
			}
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf",
			"not", "if", "then", "else", "contains":
			if hasBadKey(value) {
				return true
			}
		}
	}
	return false
}

func (r *Request) checkChoice() *Refusal {
	choice := r.ToolChoice
	switch {
	case choice == nil:
		return nil
	case !slices.Contains([]string{"auto", "any", "tool", "none"}, choice.Type),
		choice.Type == "none" && choice.NoParallel,
		choice.Type != "tool" && choice.Name != "":
		return invalid("tool_choice: Extra inputs are not permitted")
	case choice.Type == "tool" && (r.Tool(choice.Name) == nil || r.Tool(choice.Name).Deferred):
		return invalid("tool_choice.name: no such loaded tool")
	case (choice.Type == "any" || choice.Type == "tool") && (!r.traits().forcing || given(r.Compaction)):
		return invalid("tool_choice: type %q is not supported for this model", choice.Type)
	}
	return nil
}
