package translate

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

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
func ReadResult(result json.RawMessage) Result {
	fields := rawjson.Parse(result)
	r := Result{IsError: rawjson.Bool(fields.Get("isError")) || fields.Text("isError") == "true"}
	content, structured := fields.Get("content"), fields.Get("structuredContent")
	blocks := rawjson.List(content)
	switch {
	case rawjson.Kind(result) != '{' && !rawjson.Absent(result):
		blocks = append(blocks, result)
	case rawjson.Kind(content) != '[' && !rawjson.Absent(content):
		blocks = append(blocks, content)
	case content == nil && structured == nil:
		// Before 2024-11-05 the value stood under "toolResult"; others invent a key.
		fields = slices.DeleteFunc(fields, func(m rawjson.Member) bool { return m.Key == "isError" || m.Key == "_meta" || m.Key == "resultType" })
		structured = keepIf(len(fields) > 0, fields.JSON())
	}
	for _, block := range blocks {
		r.Parts = append(r.Parts, readBlock(block))
	}
	if !rawjson.Absent(structured) && !repeats(structured, content, r.Parts) {
		r.Parts = append(r.Parts, Part{Text: string(rawjson.Clean(structured))})
	}
	return r
}

func readBlock(block json.RawMessage) Part {
	if rawjson.Kind(block) == '"' {
		return Part{Text: rawjson.Text(block)}
	}
	fields := rawjson.Parse(block)
	switch kind := fields.Text("type"); {
	case kind == "image" || kind == "audio":
		data := cmp.Or(fields.Text("data"), rawjson.Text(fields.Get("source"), "data"))
		return readFile(data, cmp.Or(fields.Text("mimeType"), kind), "")
	case kind == "resource" && rawjson.Kind(fields.Get("resource")) == '{':
		resource := rawjson.Parse(fields.Get("resource"))
		if rawjson.Absent(resource.Get("blob")) {
			return Part{Text: resource.Text("text"), URI: resource.Text("uri")}
		}
		return readFile(resource.Text("blob"), resource.Text("mimeType"), resource.Text("uri"))
	case kind == "resource_link":
		link := []string{fields.Text("uri"), fields.Text("name"), fields.Text("title"), fields.Text("mimeType"), fields.Text("description")}
		return Part{Text: "[resource link: " + strings.Join(slices.DeleteFunc(link, func(s string) bool { return s == "" }), " | ") + "]"}
	case kind == "text" || kind == "" && fields.Get("text") != nil:
		if text := fields.Get("text"); rawjson.Kind(text) != '"' && !rawjson.Absent(text) {
			return Part{Text: string(rawjson.Clean(text))}
		}
		return Part{Text: fields.Text("text")}
	case kind == "":
		return Part{Text: string(rawjson.Clean(block))}
	default:
		for _, key := range []string{"data", "blob"} {
			if data := fields.Text(key); data != "" && decodeBase64(data) != nil {
				fields.Set(key, rawjson.String(fmt.Sprintf("(%d characters of base64)", len(data))))
			}
		}
		return Part{Text: fmt.Sprintf("[a block of unknown type %q: %s]", kind, rawjson.Clean(fields.JSON()))}
	}
}

func readFile(encoded, declared, uri string) Part {
	data := decodeBase64(encoded)
	if len(data) == 0 {
		return Part{Text: fmt.Sprintf("[%s left out: its data is empty or not base64]", strings.TrimSpace(uri+" "+declared))}
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	media := strings.HasPrefix(declared, "audio") || strings.HasPrefix(declared, "image") && !strings.Contains(declared, "svg")
	switch {
	case strings.HasPrefix(sniffed, "image/") || sniffed == pdfType:
		return Part{Data: data, MediaType: sniffed, URI: uri}
	case strings.HasPrefix(sniffed, "text/") && utf8.Valid(data) && !media:
		return Part{Text: string(data), URI: cmp.Or(uri, declared)}
	default:
		return Part{Data: data, MediaType: cmp.Or(declared, sniffed), URI: uri}
	}
}

// decodeBase64 also takes a data URI, the URL alphabet, and missing padding.
func decodeBase64(text string) []byte {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	encoding := base64.RawStdEncoding
	if strings.Contains(text, "-") || strings.Contains(text, "_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(strings.ReplaceAll(text, " ", ""), "=\r\n"))
	if err != nil {
		return nil
	}
	return data
}

// repeats reports whether structured says only what the content already does,
// directly or inside the one-key wrapper that server frameworks add.
func repeats(structured, content json.RawMessage, parts []Part) bool {
	says := func(p Part, value json.RawMessage) bool {
		return p.Data == nil && (rawjson.Kind(value) == '"' && rawjson.Text(value) == p.Text || rawjson.Equal([]byte(p.Text), value))
	}
	values := []json.RawMessage{structured}
	if wrapper := rawjson.Parse(structured); len(wrapper) == 1 && slices.Contains([]string{"result", "content", "text", "value", "data", "output"}, wrapper[0].Key) {
		values = append(values, wrapper[0].Value)
	}
	const mostCompared = 16
	return slices.ContainsFunc(values, func(value json.RawMessage) bool {
		return len(parts) > 0 && (rawjson.Equal(value, content) || slices.EqualFunc(parts, rawjson.List(value), says) ||
			slices.ContainsFunc(parts[:min(len(parts), mostCompared)], func(p Part) bool { return says(p, value) }))
	})
}
