package translate

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A fileReader makes a part from a JSON string of base64, its declared media type and its URI, if any.
type fileReader func(encoded json.RawMessage, declared, uri string) Part

func readFile(encoded json.RawMessage, declared, uri string) Part {
	data := decodeBase64(unquoted(encoded))
	if len(data) == 0 {
		name := strings.TrimSpace(uri + " " + declared)
		return Part{Text: fmt.Sprintf("[%s left out: its data is empty or not base64]", name)}
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	raster := strings.HasPrefix(declared, "image") && !strings.Contains(declared, "svg")
	binary := raster || strings.HasPrefix(declared, "audio")
	if strings.HasPrefix(sniffed, "text/") && !binary && utf8.Valid(data) {
		return Part{
			Text: string(data),
			URI:  cmp.Or(uri, declared),
		}
	}
	part := Part{
		Data:      data,
		MediaType: cmp.Or(declared, sniffed),
		URI:       uri,
	}
	if strings.HasPrefix(sniffed, "image/") || sniffed == pdfType {
		part.MediaType = sniffed
	}
	return part
}

// unquoted returns the content of a JSON string, with no copy unless it has escapes. It is nil for another value.
func unquoted(value json.RawMessage) []byte {
	value = bytes.TrimSpace(value)
	switch {
	case rawjson.Kind(value) != '"':
		return nil
	case bytes.IndexByte(value, '\\') >= 0:
		return []byte(rawjson.Text(value))
	}
	return value[1 : len(value)-1]
}

// decodeBase64 also takes a data URI, the URL alphabet, and missing padding.
func decodeBase64(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("data:")) {
		_, text, _ = bytes.Cut(text, []byte(","))
	}
	if bytes.IndexByte(text, ' ') >= 0 {
		text = bytes.ReplaceAll(text, []byte(" "), nil)
	}
	text = bytes.TrimRight(text, "=\r\n")
	encoding := base64.RawStdEncoding
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		encoding = base64.RawURLEncoding
	}
	data := make([]byte, encoding.DecodedLen(len(text)))
	size, err := encoding.Decode(data, text)
	if err != nil {
		return nil
	}
	return data[:size]
}
