package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Result is an MCP result, read into text and files.
type Result struct {
	Parts   []Part
	IsError bool
}

// A Part is text, or a file if Data is not nil.
type Part struct {
	Text string
	Data []byte
	// MediaType of a file is told from its bytes where possible.
	MediaType string
	// URI names the resource that the part came from, if any.
	URI string
}

// Label names a file for a reader who cannot see it.
func (p Part) Label() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s, %d bytes", p.URI, p.MediaType, len(p.Data)))
}

// ReadResult reads the result of tools/call, which must be valid JSON. What it
// cannot read becomes a note, and never costs the rest.
func ReadResult(result json.RawMessage) Result { return readResult(result, readFile) }

func readResult(result json.RawMessage, read fileReader) Result {
	fields := rawjson.Parse(result)
	r := Result{IsError: rawjson.Bool(fields.Get("isError")) || fields.Text("isError") == "true"}
	content := fields.Get("content")
	structured := fields.Get("structuredContent")
	blocks := rawjson.List(content)
	switch {
	case rawjson.Kind(result) != '{' && !rawjson.Absent(result):
		blocks = append(blocks, result)
	case rawjson.Kind(content) != '[' && !rawjson.Absent(content):
		blocks = append(blocks, content)
	case content == nil && structured == nil:
		// Before 2024-11-05 the value stood under "toolResult"; others invent a key.
		fields = slices.DeleteFunc(fields, func(m rawjson.Member) bool {
			return m.Key == "isError" || m.Key == "_meta" || m.Key == "resultType"
		})
		structured = keepIf(len(fields) > 0, fields.JSON())
	}
	for _, block := range blocks {
		r.Parts = append(r.Parts, readBlock(block, read))
	}
	if !rawjson.Absent(structured) {
		r.Parts = addStructured(r.Parts, structured, content)
	}
	return r
}

func readBlock(block json.RawMessage, read fileReader) Part {
	if rawjson.Kind(block) == '"' {
		return Part{Text: rawjson.Text(block)}
	}
	fields := rawjson.Parse(block)
	switch kind := fields.Text("type"); {
	case kind == "image" || kind == "audio":
		data := fields.Get("data")
		if len(unquoted(data)) == 0 {
			data = rawjson.Get(fields.Get("source"), "data")
		}
		return read(data, cmp.Or(fields.Text("mimeType"), kind), "")
	case kind == "resource" && rawjson.Kind(fields.Get("resource")) == '{':
		return readResource(rawjson.Parse(fields.Get("resource")), read)
	case kind == "resource_link":
		return readLink(fields)
	case kind == "text" || kind == "" && fields.Get("text") != nil:
		if text := fields.Get("text"); rawjson.Kind(text) != '"' && !rawjson.Absent(text) {
			return Part{Text: string(rawjson.Clean(text))}
		}
		return Part{Text: fields.Text("text")}
	case kind == "":
		return Part{Text: string(rawjson.Clean(block))}
	default:
		for _, key := range []string{"data", "blob"} {
			if data := unquoted(fields.Get(key)); len(data) > 0 && decodeBase64(data) != nil {
				fields.Set(key, rawjson.String(fmt.Sprintf("(%d characters of base64)", len(data))))
			}
		}
		return Part{Text: fmt.Sprintf("[a block of unknown type %q: %s]", kind, rawjson.Clean(fields.JSON()))}
	}
}

func readResource(resource rawjson.Object, read fileReader) Part {
	if !rawjson.Absent(resource.Get("blob")) {
		return read(resource.Get("blob"), resource.Text("mimeType"), resource.Text("uri"))
	}
	return Part{
		Text: resource.Text("text"),
		URI:  resource.Text("uri"),
	}
}

func readLink(link rawjson.Object) Part {
	var details []string
	for _, key := range []string{"uri", "name", "title", "mimeType", "description"} {
		if detail := link.Text(key); detail != "" {
			details = append(details, detail)
		}
	}
	return Part{Text: "[resource link: " + strings.Join(details, " | ") + "]"}
}
