package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"net/http"
	"path/filepath"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	pdfType = "application/pdf"
	// mostAttachedBytes leaves room for the rest of a request, which the API takes up to 32 MB.
	mostAttachedBytes = 30_000_000
	// mostPages is what the largest models take. The loop knows which model it has.
	mostPages = 600
)

// attach adds a file to the next prompt.
func (o *runOptions) attach(name string, data []byte) error {
	blocks, err := fileBlocks(filepath.Base(name), data)
	if err != nil {
		return tool.Usagef("cannot attach %s: %w", name, err)
	}
	o.attached = append(o.attached, blocks...)
	size := 0
	for _, block := range o.attached {
		size += len(block)
	}
	if size > mostAttachedBytes {
		return tool.Usagef("cannot attach %s: that makes %d MB once encoded, and a request has room for %d; attach less",
			name, size/1_000_000, mostAttachedBytes/1_000_000)
	}
	return nil
}

// mediaType returns the type of an image or a PDF, told from its bytes, and otherwise "".
func mediaType(data []byte) string {
	sniffed := http.DetectContentType(data)
	if sniffed == pdfType {
		return sniffed
	}
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 { // a text may well start with "BM" or "GIF89a"
		return ""
	}
	if _, format, _ := image.DecodeConfig(bytes.NewReader(data)); format != "" {
		return "image/" + format
	}
	return ""
}

// fileBlocks returns the blocks that show a file to the model under a name.
func fileBlocks(name string, data []byte) ([]json.RawMessage, error) {
	part := translate.Part{Data: data, MediaType: mediaType(data)}
	if part.MediaType == "" {
		return textDocument(name, data)
	}
	if part.MediaType != pdfType {
		part.URI = name // for a caption, since an image has no title
	}
	block, caption, err := part.FileBlock(translate.Options{MostPages: mostPages})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; attach another copy, or a part of it", err)
	case part.MediaType == pdfType:
		return []json.RawMessage{rawjson.With(block, "title", rawjson.String(name))}, nil
	}
	return []json.RawMessage{translate.TextBlock(caption), block}, nil
}

func textDocument(name string, data []byte) ([]json.RawMessage, error) {
	text, err := safetext.Decode(data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not an image (PNG, JPEG, GIF, WebP, BMP or TIFF), a PDF or UTF-8 text; " +
			"convert it to one of those")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty; leave it out")
	}
	var source, block rawjson.Object
	source.Set("type", rawjson.String("text"))
	source.Set("media_type", rawjson.String("text/plain"))
	source.Set("data", rawjson.String(string(text)))
	block.Set("type", rawjson.String("document"))
	block.Set("source", source.JSON())
	block.Set("title", rawjson.String(name))
	return []json.RawMessage{block.JSON()}, nil
}
