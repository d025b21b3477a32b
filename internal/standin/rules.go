package standin

import (
	"bytes"
	"image"
	_ "image/gif" // the formats that the API takes
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	_ "golang.org/x/image/webp" // likewise
)

var (
	toolName   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	key        = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	callID     = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	metaschema = sync.OnceValue(func() *jsonschema.Schema {
		return jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	})
	verdicts sync.Map // by schema, as every turn resends them all
)

func (r *Request) checkTools() *Refusal {
	names, loaded := make(map[string]bool), 0
	for i, tool := range r.Tools {
		verdict, known := verdicts.Load(string(tool.Schema))
		if !known {
			verdict = checkSchema(tool.Schema)
			verdicts.Store(string(tool.Schema), verdict)
		}
		switch {
		case !toolName.MatchString(tool.Name):
			return invalid("tools.%d.custom.name: String should match pattern", i)
		case names[tool.Name]:
			return invalid("tools: Tool names must be unique")
		case tool.Description != nil && tool.Description[0] != '"':
			return invalid("tools.%d.custom.description: Input should be a valid string", i)
		case verdict != "":
			return invalid("tools.%d.custom.input_schema: %s", i, verdict)
		case tool.Deferred && tool.CacheControl != nil:
			return invalid("tools.%d: a deferred tool cannot have cache_control", i)
		case !tool.Deferred:
			loaded++
		}
		names[tool.Name] = true
	}
	if len(r.Tools) > 0 && loaded == 0 || len(r.Tools)-loaded > 10_000 {
		return invalid("tools: at least one tool must be loaded, and at most 10000 deferred")
	}
	return nil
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
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains":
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
	case !slices.Contains([]string{"auto", "any", "tool", "none"}, choice.Type) || choice.Type == "none" && choice.NoParallel || choice.Type != "tool" && choice.Name != "":
		return invalid("tool_choice: Extra inputs are not permitted")
	case choice.Type == "tool" && (r.Tool(choice.Name) == nil || r.Tool(choice.Name).Deferred):
		return invalid("tool_choice.name: no such loaded tool")
	case (choice.Type == "any" || choice.Type == "tool") && (slices.Contains(unforcing, r.Model) || r.Compaction != nil):
		return invalid("tool_choice: type %q is not supported for this model", choice.Type)
	}
	return nil
}

func (r *Request) checkMessages() *Refusal {
	if len(r.Messages) == 0 {
		return invalid("messages: at least one message is required")
	}
	compacting := r.Compaction != nil || len(r.Messages[0].Content) > 0 && r.Messages[0].Content[0].Type == "compaction"
	if compacting && !strings.Contains(r.Header.Get("Anthropic-Beta"), "compact-2026-09-04") {
		return invalid("compaction: this needs the beta compact-2026-09-04")
	}
	seen := make(map[string]bool)
	var open []string
	for i, message := range r.Messages {
		if len(message.Content) == 0 || message.Role != "user" && message.Role != "assistant" {
			return invalid("messages.%d: a message needs a role and content", i)
		}
		answering := open
		open = nil
		for j, part := range message.Content {
			at := slices.Index(answering, part.ToolUseID)
			switch {
			case part.Type == "tool_result" && (at < 0 || message.Role != "user"):
				return invalid("messages.%d.content.%d: unexpected tool_use_id %q", i, j, part.ToolUseID)
			case part.Type == "tool_result":
				answering = slices.Delete(answering, at, at+1)
			case len(answering) > 0:
				return invalid("messages.%d: tool_result blocks must come first", i)
			case part.Type == "tool_use" && (seen[part.ID] || !callID.MatchString(part.ID) || !bytes.HasPrefix(part.Input, []byte("{"))):
				return invalid("messages.%d.content.%d: a tool_use needs a unique id and an object as input", i, j)
			case part.Type == "tool_use":
				seen[part.ID], open = true, append(open, part.ID)
			}
			if problem := r.checkPart(part); problem != "" {
				return invalid("messages.%d.content.%d: %s", i, j, problem)
			}
		}
		if len(answering) > 0 {
			return invalid("messages.%d: tool_use ids were found without tool_result blocks: %v", i, answering)
		}
	}
	// A paused turn is told by its last words, since the stand-in keeps no state for it.
	if last := r.Messages[len(r.Messages)-1]; len(open) > 0 || last.Role == "assistant" && !r.counting && !strings.HasSuffix(last.Content.String(), Paused) {
		return invalid("messages: the conversation must end with a user message")
	}
	return nil
}

// Paused must end the text of a turn that stops with pause_turn.
const Paused = "(paused)"

func (r *Request) checkPart(part Part) string {
	if part.Type == "text" && strings.TrimSpace(part.Text) == "" {
		return "text content blocks must contain non-whitespace text"
	}
	if part.Type != "tool_result" {
		return ""
	}
	if part.IsError && len(part.Content) == 0 {
		return "content cannot be empty if is_error is true"
	}
	for _, inner := range part.Content {
		switch {
		case part.IsError && inner.Type != "text":
			return "all content must be type text if is_error is true"
		case inner.CacheControl != nil:
			return "cache_control cannot be inside a tool_result"
		case (inner.Type == "tool_reference") != (part.Content[0].Type == "tool_reference"):
			return "tool_reference cannot be mixed with other blocks"
		case inner.Type == "tool_reference" && r.Tool(inner.ToolName) == nil:
			return "tool_reference to an undeclared tool"
		case inner.Type == "document" && !bytes.HasPrefix(inner.Source.Data, []byte("%PDF")):
			return "the PDF is not valid"
		case r.checkPart(inner) != "":
			return r.checkPart(inner)
		}
	}
	return ""
}

func (r *Request) checkImages() *Refusal {
	var images []*Source
	for _, message := range r.Messages {
		for _, part := range message.Content {
			for _, inner := range append(Content{part}, part.Content...) {
				if inner.Type == "image" {
					images = append(images, inner.Source)
				}
			}
		}
	}
	most, side := 100, 8000
	if models[r.Model] > 200_000 {
		most = 600
	}
	if len(images) > 20 {
		side = 2000
	}
	for _, source := range images {
		config, format, err := image.DecodeConfig(bytes.NewReader(source.Data))
		switch {
		case err != nil || "image/"+format != source.MediaType || format == "bmp" || format == "tiff":
			return invalid("image does not match the provided media type %s", source.MediaType)
		case len(source.Data) > 10<<20*3/4 || max(config.Width, config.Height) > side || len(images) > most:
			return invalid("an image is too large, or there are too many")
		}
	}
	return nil
}
