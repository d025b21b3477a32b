package translate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

const pdfType = "application/pdf"

// Options shape the content of a tool_result. The zero value shows everything.
type Options struct {
	// NoDocuments names a PDF instead of showing it.
	NoDocuments bool
	// MostPages bounds a PDF. The default is 100, which every model takes.
	MostPages int
	// Admit is asked whether a file of so many base64 bytes still fits the request.
	Admit func(size int) bool
	// Shorten is given the result's whole text if that is over InlineBytes, and
	// returns what to show in its place.
	InlineBytes int
	Shorten     func(text string) string
}

// Blocks returns the content of the result's tool_result. It is never empty.
// Its work on images is bounded as in [Convert], but cannot be cancelled.
func (r Result) Blocks(opts Options) []json.RawMessage {
	return newConversion(context.Background()).blocks(r, opts)
}

func (c *conversion) blocks(r Result, opts Options) []json.RawMessage {
	files := make([]json.RawMessage, len(r.Parts))
	texts := make([]string, len(r.Parts))
	size := 0
	for i, part := range r.Parts {
		files[i], texts[i] = c.show(part, r.IsError, opts)
		size += len(texts[i])
	}
	if opts.Shorten != nil && size > opts.InlineBytes {
		short := opts.Shorten(strings.Join(texts, "\n"))
		clear(texts)
		texts[0] = short
	}
	content := make([]json.RawMessage, 0, len(files))
	for i, file := range files {
		if strings.TrimSpace(texts[i]) != "" {
			content = append(content, TextBlock(texts[i]))
		}
		if file != nil {
			content = append(content, file)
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

// show returns a part's text, and its block if it is a file that the model can be shown.
func (c *conversion) show(part Part, isError bool, opts Options) (file json.RawMessage, text string) {
	switch {
	case part.Data == nil && part.URI == "":
		return nil, part.Text
	case part.Data == nil:
		return nil, "[" + part.URI + "]\n" + part.Text
	case isError:
		return nil, notShown(part.Label(), errors.New("an error result holds only text"))
	}
	file, caption, err := c.fileBlock(part, opts)
	if err != nil {
		return nil, notShown(part.Label(), err)
	}
	return file, caption
}

// FileBlock returns the image or document block for a part that is a file, and its caption if it needs one.
// The error says why a model cannot be shown it.
func (p Part) FileBlock(opts Options) (block json.RawMessage, caption string, err error) {
	return newConversion(context.Background()).fileBlock(p, opts)
}

func notShown(label string, why error) string { return fmt.Sprintf("[%s; not shown: %v]", label, why) }

// fileBlock returns an image or document block, and a caption if it needs one.
func (c *conversion) fileBlock(part Part, opts Options) (block json.RawMessage, caption string, err error) {
	kind := "image"
	switch {
	case part.MediaType == pdfType && opts.NoDocuments:
		err = errors.New("this connection carries only text and images")
	case part.MediaType == pdfType:
		kind = "document"
		err = checkPDF(part.Data, cmp.Or(opts.MostPages, 100))
	case strings.HasPrefix(part.MediaType, "image"):
		part, caption, err = c.fitImage(part)
	default:
		err = errors.New("the model cannot read this type")
	}
	if err != nil {
		return nil, "", err
	}
	size := base64.StdEncoding.EncodedLen(len(part.Data))
	if opts.Admit != nil && !opts.Admit(size) {
		return nil, "", errors.New("this turn's results already hold as many files as a request can take")
	}
	block = make([]byte, 0, size+128)
	block = fmt.Appendf(block, `{"type":%q,"source":{"type":"base64","media_type":%q,"data":"`, kind, part.MediaType)
	block = base64.StdEncoding.AppendEncode(block, part.Data)
	block = append(block, `"}}`...)
	if part.URI != "" {
		caption = strings.TrimSpace("[" + part.URI + "] " + caption)
	}
	return block, caption, nil
}

// PDFPages counts the pages that show without parsing, which leaves out any that are compressed.
func PDFPages(data []byte) int {
	pages := 0
	for _, spelling := range []string{"/Type/Page", "/Type /Page"} {
		pages += bytes.Count(data, []byte(spelling)) - bytes.Count(data, []byte(spelling+"s"))
	}
	return pages
}

// checkPDF catches what the API is known to refuse, as far as it shows without parsing.
func checkPDF(data []byte, mostPages int) error {
	switch {
	case !bytes.HasPrefix(data, []byte("%PDF-")) || !bytes.Contains(data, []byte("%%EOF")):
		return errors.New("it is not a whole PDF")
	case bytes.Contains(data, []byte("/Encrypt")):
		return errors.New("it is encrypted")
	case PDFPages(data) > mostPages:
		return fmt.Errorf("it has more than %d pages", mostPages)
	}
	return nil
}

// TextBlock returns a text block.
func TextBlock(text string) json.RawMessage { return textblock.New(text) }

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
