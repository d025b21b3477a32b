package translate_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"pgregory.net/rapid"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// convert returns the tool_result for an MCP result, once the stand-in has accepted it.
func convert(t testing.TB, result string) standin.Part {
	read := translate.ReadResult([]byte(result))
	block := translate.ToolResult("t1", read.Blocks(translate.Options{}), read.IsError)
	testkit.Equal(t, standin.Accepts("[]", `[{"role":"user","content":"hi"},
		{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"t","input":{}}]},{"role":"user","content":[`+string(block)+`]}]`), "")
	return testkit.Decode[standin.Part](t, block)
}

func picture(width, height int, encode func(io.Writer, image.Image) error) string {
	var out bytes.Buffer
	_ = encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
	return base64.StdEncoding.EncodeToString(out.Bytes())
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestResults(t *testing.T) {
	img := func(data, mime string) string {
		return fmt.Sprintf(`{"type":"image","data":%q,"mimeType":%q}`, data, mime)
	}
	blob := func(text, mime string) string {
		return fmt.Sprintf(`{"type":"resource","resource":{"uri":"f://x","mimeType":%q,"blob":%q}}`, mime, encoded(text))
	}
	small := picture(8, 8, png.Encode)
	for name, c := range map[string][2]string{
		"empty":         {`"content":[{"type":"text","text":" "}]`, "(no output)"},
		"empty error":   {`"content":[],"isError":true`, "The tool failed and gave no detail."},
		"extra fields":  {`"content":[{"type":"text","text":"a \ud83d b","annotations":{}},{"type":"text","text":""},"c"]`, "a \uFFFD b | c"},
		"no content":    {`"toolResult":{"n":9007199254740993}`, `{"toolResult":{"n":9007199254740993}}`},
		"structured":    {`"content":[{"type":"text","text":"2 found"}],"structuredContent":{"ids":[1,2]}`, `2 found | {"ids":[1,2]}`},
		"same twice":    {`"content":[{"type":"text","text":"{\"b\": 1.0, \"a\": 2}"}],"structuredContent":{"a":2,"b":1}`, `{"b": 1.0, "a": 2}`},
		"near twins":    {`"content":[{"type":"text","text":"[9007199254740992]"}],"structuredContent":[9007199254740993]`, `[9007199254740992] | [9007199254740993]`},
		"wrapped text":  {`"content":[{"type":"text","text":"hi"}],"structuredContent":{"content":"hi"}`, "hi"},
		"wrapped image": {`"content":[` + img(small, "image/png") + `],"structuredContent":{"content":[` + img(small, "image/png") + `]}`, "image/png 8x8"},
		"wrong label":   {`"content":[` + img(picture(8, 8, func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }), "image/png") + `]`, "image/jpeg 8x8"},
		"data URI":      {`"content":[` + img("data:image/png;base64,"+small, "") + `]`, "image/png 8x8"},
		"wide":          {`"content":[` + img(picture(4000, 10, png.Encode), "image/png") + `]`, "[image scaled from 4000x10 to 2000x5] | image/png 2000x5"},
		"bitmap":        {`"content":[` + img(picture(8, 8, bmp.Encode), "image/bmp") + `]`, "image/png 8x8"},
		"cut image":     {`"content":[` + img(small[:60], "image/png") + `,"rest"]`, "[image/png, 45 bytes; not shown: the image is damaged (png: invalid format: not enough pixel data)] | rest"},
		"image in error": {`"isError":true,"content":[` + img(small, "image/png") + `]`,
			fmt.Sprintf("[image/png, %d bytes; not shown: an error result holds only text]", len(testkit.Must(base64.StdEncoding.DecodeString(small))))},
		"svg":        {`"content":[` + img(encoded("<svg/>"), "image/svg+xml") + `]`, "[image/svg+xml]\n<svg/>"},
		"audio":      {`"content":[{"type":"audio","data":"AAEC","mimeType":"audio/wav"}]`, "[audio/wav, 3 bytes; not shown: the model cannot read this type]"},
		"pdf":        {`"content":[` + blob("%PDF-1.4 %%EOF", "") + `]`, "[f://x] | application/pdf"},
		"locked pdf": {`"content":[` + blob("%PDF-1.4 /Encrypt %%EOF", "") + `]`, "[f://x application/pdf, 23 bytes; not shown: it is encrypted]"},
		"text blob":  {`"content":[` + blob("a,b", "application/octet-stream") + `]`, "[f://x]\na,b"},
		"link":       {`"content":[{"type":"resource_link","uri":"f://y","name":"why"}]`, "[resource link: f://y | why]"},
		"unknown":    {`"content":[{"type":"video","data":"AAEC","title":"t"}]`, `[a block of unknown type "video": {"type":"video","data":"(4 characters of base64)","title":"t"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			var shown []string
			for _, part := range convert(t, "{"+c[0]+"}").Content {
				if part.Source == nil {
					shown = append(shown, part.Text)
				} else if config, _, err := image.DecodeConfig(bytes.NewReader(part.Source.Data)); err == nil {
					shown = append(shown, fmt.Sprintf("%s %dx%d", part.Source.MediaType, config.Width, config.Height))
				} else {
					shown = append(shown, part.Source.MediaType)
				}
			}
			testkit.Equal(t, strings.Join(shown, " | "), c[1])
		})
	}
}

func TestAnyJSONGivesAnAcceptedResult(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		value, kind := anyJSON(2).Draw(r, "value"), rapid.SampledFrom([]string{"text", "image", "resource", "resource_link", "x"}).Draw(r, "kind")
		convert(t, value)
		convert(t, fmt.Sprintf(`{"content":[%s,{"type":%q,"text":%[1]s,"data":%[1]s,"resource":%[1]s}],"structuredContent":%[1]s,"isError":%[1]s}`, value, kind))
	})
}

func TestReportedResults(t *testing.T) {
	type reported struct {
		ID          string
		Result      json.RawMessage
		MustContain []string `json:"must_contain"`
		IsError     bool     `json:"is_error"`
		Expect      string
	}
	for _, c := range testkit.Decode[[]reported](t, testkit.Read("testdata/results.json")) {
		t.Run(c.ID, func(t *testing.T) {
			part := convert(t, string(c.Result))
			testkit.Contains(t, part.Content.String(), c.MustContain...)
			testkit.Equal(t, part.IsError, c.IsError)
			wantsFile := strings.HasPrefix(c.Expect, "An image block") || strings.Contains(c.Expect, "base64 image block") || strings.Contains(c.Expect, "document block")
			testkit.Equal(t, part.Content[len(part.Content)-1].Source != nil, wantsFile)
		})
	}
}
