package standin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Content is a list of blocks, or a string that stands for one.
type Content []Part

// A Part is a content block of any type.
type Part struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      Content         `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	Status       string          `json:"status,omitempty"`
	ToolName     string          `json:"tool_name,omitempty"`
	Thinking     string          `json:"thinking,omitempty"`
	Signature    string          `json:"signature,omitempty"`
	Source       *Source         `json:"source,omitempty"`
	CacheControl *Mark           `json:"cache_control,omitempty"`

	// Rest holds the block's other fields, such as citations or the content of a server tool's result.
	Rest map[string]json.RawMessage `json:"-"`
}

// partFields lists the fields of each type of block, besides type and cache_control.
var partFields = map[string]string{
	"text":              "text citations",
	"image":             "source transformations",
	"document":          "source title context citations",
	"search_result":     "source title content citations",
	"container_upload":  "file_id",
	"browser_state":     "tabs state_changes",
	"thinking":          "thinking signature",
	"redacted_thinking": "data",
	"tool_use":          "id name input caller toolset_name",
	"tool_result":       "tool_use_id content is_error status toolset_name",
	"tool_reference":    "tool_name",
	"tool_addition":     "tool",
	"tool_removal":      "tool",
	"compaction":        "content encrypted_content signature tool_changes",
	"fallback":          "from to trigger",
	"server_tool_use":   "id name input caller",
	"mcp_tool_listing":  "mcp_server_name tools",
	"mcp_tool_use":      "id name input server_name",
	"mcp_tool_result":   "tool_use_id content is_error",

	"advisor_tool_result":                    "tool_use_id content",
	"bash_code_execution_tool_result":        "tool_use_id content",
	"code_execution_tool_result":             "tool_use_id content",
	"text_editor_code_execution_tool_result": "tool_use_id content",
	"tool_search_tool_result":                "tool_use_id content",
	"web_fetch_tool_result":                  "tool_use_id content caller",
	"web_search_tool_result":                 "tool_use_id content caller",
}

// namedFields are those that [Part] has a field for.
var namedFields = strings.Fields(
	"type text id name input tool_use_id content is_error status tool_name thinking signature source cache_control")

// UnmarshalJSON refuses unknown block types and fields.
func (c *Content) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if data[0] == '"' {
		*c = Content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	var blocks []map[string]json.RawMessage
	if err := json.Unmarshal(data, &blocks); err != nil {
		return err
	}
	*c = make(Content, len(blocks))
	for i, fields := range blocks {
		if err := (*c)[i].fill(fields); err != nil {
			return err
		}
	}
	return nil
}

func (p *Part) fill(fields map[string]json.RawMessage) error {
	p.Type = strings.Trim(string(fields["type"]), `"`)
	allowed, known := partFields[p.Type]
	if !known {
		return fmt.Errorf("content: unknown block type %s", fields["type"])
	}
	p.Rest = make(map[string]json.RawMessage)
	for key, value := range fields {
		if !slices.Contains(strings.Fields(allowed+" type cache_control"), key) {
			return fmt.Errorf("content.%s: Extra inputs are not permitted", key)
		}
		opaque := key == "content" && p.isServerResult() || key == "source" && p.Type == "search_result"
		if !opaque && slices.Contains(namedFields, key) {
			continue
		}
		delete(fields, key)
		if string(value) != "null" {
			p.Rest[key] = value
		}
	}
	if err := json.Unmarshal(encodeFields(fields), p); err != nil {
		return err
	}
	if p.isFile() && p.Source == nil {
		return fmt.Errorf("content.%s.source: Field required", p.Type)
	}
	return nil
}

// encodeFields joins fields into an object, and leaves the bytes of each value as they are.
func encodeFields(fields map[string]json.RawMessage) []byte {
	var members []string
	for key, value := range fields {
		members = append(members, string(encode(key))+":"+string(value))
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

func (p Part) isServerCall() bool   { return strings.HasSuffix(p.Type, "_tool_use") }
func (p Part) isServerResult() bool { return strings.HasSuffix(p.Type, "_tool_result") }
func (p Part) isThinking() bool     { return p.Type == "thinking" || p.Type == "redacted_thinking" }
func (p Part) isFile() bool         { return p.Type == "image" || p.Type == "document" }
func (p Part) isBlank() bool        { return p.Type == "text" && strings.TrimSpace(p.Text) == "" }

// String joins the text of the blocks, and the names that they refer to.
func (c Content) String() string {
	var texts []string
	for _, part := range c {
		texts = append(texts, part.Text+part.ToolName+part.Content.String())
	}
	return strings.Join(texts, "\n")
}

// A Source holds an image or a document. Data is decoded, for a base64 source as for a text source.
type Source struct {
	Type      string          `json:"type"`
	MediaType string          `json:"media_type"`
	Data      []byte          `json:"data"`
	URL       string          `json:"url,omitempty"`
	FileID    string          `json:"file_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
}

// UnmarshalJSON reads data as the source's type says.
func (s *Source) UnmarshalJSON(data []byte) error {
	type fields Source
	source := struct {
		*fields
		Data json.RawMessage `json:"data"`
	}{fields: (*fields)(s)}
	if err := decodeStrictly(data, &source); err != nil {
		return err
	}
	switch s.Type {
	case "base64":
		return json.Unmarshal(source.Data, &s.Data)
	case "text":
		var text string
		err := json.Unmarshal(source.Data, &text)
		s.Data = []byte(text)
		return err
	case "url", "file", "content":
		return nil
	}
	return fmt.Errorf("source: unknown type %q", s.Type)
}
