// Package translate turns MCP tools and results into what the Claude API takes,
// and a model's input back into what the server expects.
//
// Start with [NewTool] and [ReadResult]. Whatever a server sends, the outcome
// is accepted by the API. The functions are pure and do no I/O.
package translate

import (
	"cmp"
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Tool is an MCP tool as Claude sees it.
type Tool struct {
	Name string
	// Description is a JSON string, or nil. Schema is the input_schema.
	Description, Schema json.RawMessage
	// Repairs says what had to change in the schema.
	Repairs []string
	// Loose is true if the schema was past repair, and any object is accepted.
	Loose bool

	originalKeys map[string]string // by the name that the model sees
	standIns     map[string]string // the reverse
	// root is a pointer so that a Tool can be copied.
	root *atomic.Pointer[outline]
}

// NewTool translates one entry of a tools/list result, which must be valid JSON.
func NewTool(name string, entry json.RawMessage) *Tool {
	fields := rawjson.Parse(rawjson.Clean(entry))
	fixed := repairSchema(fields.Get("inputSchema"))
	t := &Tool{
		Name:         name,
		Schema:       fixed.schema,
		Repairs:      fixed.repairs,
		Loose:        fixed.loose,
		originalKeys: fixed.originalKeys,
		standIns:     fixed.standIns,
		root:         new(atomic.Pointer[outline]),
	}
	own := fields.Text("description")
	description := cmp.Or(own, fields.Text("title"), rawjson.Text(fields.Get("annotations"), "title"))
	if len(fixed.rules) > 0 {
		description = strings.TrimSpace(description + "\n\n" + strings.Join(fixed.rules, "\n"))
	}
	switch description {
	case "":
	case own:
		t.Description = fields.Get("description")
	default:
		t.Description = rawjson.String(description)
	}
	return t
}

// AppendDefinition appends the tool's entry for a tools array, with extra
// at its end: "", or more members such as `,"defer_loading":true`.
func (t *Tool) AppendDefinition(dst []byte, extra string) []byte {
	dst = rawjson.AppendString(append(dst, `{"name":`...), t.Name)
	if t.Description != nil {
		dst = append(append(dst, `,"description":`...), t.Description...)
	}
	dst = append(append(dst, `,"input_schema":`...), t.Schema...)
	return append(append(dst, extra...), '}')
}

// Size is about the length of the tool's definition, in bytes.
func (t *Tool) Size() int { return len(t.Name) + len(t.Description) + len(t.Schema) + 44 }

// SearchText returns the words of a tools/list entry that a search should see.
func SearchText(entry json.RawMessage) (description, parameters string) {
	fields := rawjson.Parse(entry)
	var b strings.Builder
	for name, schema := range rawjson.Members(rawjson.Get(fields.Get("inputSchema"), "properties")) {
		about := rawjson.Text(schema, "description")
		choices := strings.Join(rawjson.Texts(rawjson.Get(schema, "enum")), " ")
		b.WriteString(name + " " + about[:min(len(about), 160)] + " " + choices + "\n")
	}
	return strings.TrimSpace(fields.Text("title") + " " + fields.Text("description")), b.String()
}
