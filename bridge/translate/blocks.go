package translate

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const pdfType = "application/pdf"

// Options shape the content of a tool_result. The zero value shows everything.
type Options struct {
	// NoDocuments names a PDF instead of showing it.
	NoDocuments bool
	// Admit is asked whether a file of so many base64 bytes still fits the request.
	Admit func(size int) bool
	// Shorten is given the result's whole text if that is over InlineBytes, and
	// returns what to show in its place.
	InlineBytes int
	Shorten     func(text string) string
}

// Blocks returns the content of the result's tool_result. It is never empty.
func (r Result) Blocks(opts Options) []json.RawMessage {
	blocks := make([]json.RawMessage, len(r.Parts))
	texts := make([]string, len(r.Parts))
	size := 0
	for i, part := range r.Parts {
		texts[i] = part.Text
		if part.Data != nil {
			var err error
			if blocks[i], texts[i], err = r.fileBlock(part, opts); err != nil {
				texts[i] = fmt.Sprintf("[%s; not shown: %v]", part.Label(), err)
			}
		} else if part.URI != "" {
			texts[i] = "[" + part.URI + "]\n" + part.Text
		}
		size += len(texts[i])
	}
	if opts.Shorten != nil && size > opts.InlineBytes {
		short := opts.Shorten(strings.Join(texts, "\n"))
		clear(texts)
		texts[0] = short
	}
	content := make([]json.RawMessage, 0, len(blocks))
	for i, block := range blocks {
		if strings.TrimSpace(texts[i]) != "" {
			content = append(content, TextBlock(texts[i]))
		}
		if block != nil {
			content = append(content, block)
		}
	}
	switch {
	case len(content) > 0:
		return content
	case r.IsError:
		return append(content, TextBlock("The tool failed and gave no detail."))
	default:
		return append(content, TextBlock("(no output)"))
	}
}

// fileBlock returns an image or document block, and a caption if it needs one.
func (r Result) fileBlock(part Part, opts Options) (block json.RawMessage, caption string, err error) {
	kind := "image"
	switch {
	case r.IsError:
		err = errors.New("an error result holds only text")
	case part.MediaType == pdfType && opts.NoDocuments:
		err = errors.New("this connection carries only text and images")
	case part.MediaType == pdfType:
		kind, err = "document", checkPDF(part.Data)
	case strings.HasPrefix(part.MediaType, "image"):
		part, caption, err = fitImage(part)
	default:
		err = errors.New("the model cannot read this type")
	}
	size := base64.StdEncoding.EncodedLen(len(part.Data))
	if err == nil && opts.Admit != nil && !opts.Admit(size) {
		err = errors.New("this turn's results already hold as many files as a request can take")
	}
	if err != nil {
		return nil, "", err
	}
	block = fmt.Appendf(make([]byte, 0, size+128), `{"type":%q,"source":{"type":"base64","media_type":%q,"data":"`, kind, part.MediaType)
	block = append(base64.StdEncoding.AppendEncode(block, part.Data), `"}}`...)
	if part.URI != "" {
		caption = strings.TrimSpace("[" + part.URI + "] " + caption)
	}
	return block, caption, nil
}

// checkPDF catches what the API is known to refuse, as far as it shows without parsing.
func checkPDF(data []byte) error {
	const mostPages = 100
	pages := 0
	for _, spelling := range []string{"/Type/Page", "/Type /Page"} {
		pages += bytes.Count(data, []byte(spelling)) - bytes.Count(data, []byte(spelling+"s"))
	}
	switch {
	case !bytes.HasPrefix(data, []byte("%PDF-")) || !bytes.Contains(data, []byte("%%EOF")):
		return errors.New("it is not a whole PDF")
	case bytes.Contains(data, []byte("/Encrypt")):
		return errors.New("it is encrypted")
	case pages > mostPages:
		return fmt.Errorf("it has more than %d pages", mostPages)
	}
	return nil
}

// TextBlock returns a text block.
func TextBlock(text string) json.RawMessage {
	return append(rawjson.AppendString(append(make([]byte, 0, len(text)+32), `{"type":"text","text":`...), text), '}')
}

// ToolResult returns the tool_result block that answers the tool_use with id.
func ToolResult(id string, content []json.RawMessage, isError bool) json.RawMessage {
	block := rawjson.AppendString([]byte(`{"type":"tool_result","tool_use_id":`), id)
	if isError {
		block = append(block, `,"is_error":true`...)
	}
	return append(rawjson.AppendArray(append(block, `,"content":`...), content), '}')
}

// Message returns a message of content blocks.
func Message(role string, content ...json.RawMessage) json.RawMessage {
	return append(rawjson.AppendArray([]byte(`{"role":"`+role+`","content":`), content), '}')
}

// Content returns the blocks of a content or system field, which may be a string.
func Content(content json.RawMessage) []json.RawMessage {
	if text := rawjson.Text(content); text != "" {
		return []json.RawMessage{TextBlock(text)}
	}
	return rawjson.List(content)
}
