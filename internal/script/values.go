package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A Result is a call's MCP result. It may be large, so its value is worked out once, when it is first asked for.
type Result struct {
	json  json.RawMessage
	split func() (value json.RawMessage, media []json.RawMessage)
}

// NewResult returns the Result for an MCP result.
func NewResult(result json.RawMessage) Result {
	return Result{
		json:  result,
		split: sync.OnceValues(func() (json.RawMessage, []json.RawMessage) { return split(result) }),
	}
}

// Value returns what a script gets of the result: its structured content, else its text, else a list of its blocks.
// What the text says has no bearing on that.
func (r Result) Value() json.RawMessage {
	value, _ := r.split()
	return value
}

// split returns the value of a result, and the images and other files that the value leaves out.
func split(result json.RawMessage) (value json.RawMessage, media []json.RawMessage) {
	fields := rawjson.Parse(result)
	var texts []string
	var others []json.RawMessage
	for block := range rawjson.Items(fields.Get("content")) {
		if text := textIn(block); text != nil {
			texts = append(texts, rawjson.Text(text))
			continue
		}
		others = append(others, block)
		if rawjson.Text(block, "type") != "resource_link" {
			media = append(media, block)
		}
	}
	switch structured := fields.Get("structuredContent"); {
	case !rawjson.Absent(structured):
		return structured, media
	case texts == nil && others != nil:
		return rawjson.Array(others...), nil
	}
	return rawjson.String(strings.Join(texts, "\n")), media
}

func textIn(block json.RawMessage) json.RawMessage {
	switch rawjson.Text(block, "type") {
	case "text":
		return rawjson.Get(block, "text")
	case "resource":
		return rawjson.Get(block, "resource", "text")
	}
	return nil
}

// ErrorText returns the words of an MCP result that says that its call failed.
func ErrorText(result json.RawMessage) string {
	var texts []string
	for block := range rawjson.Items(rawjson.Get(result, "content")) {
		if text := textIn(block); text != nil {
			texts = append(texts, rawjson.Text(text))
		}
	}
	return cmp.Or(strings.Join(texts, "\n"), string(rawjson.Get(result, "structuredContent")), "the tool gave no detail")
}

// answerOf returns the answer to a script's call. With raw, the script gets the whole result, even a failed one.
func answerOf(result Result, err error, raw bool) wire.Message {
	if err == nil && !raw && rawjson.Bool(result.json, "isError") {
		err = errors.New(ErrorText(result.json))
	}
	if err != nil {
		return wire.Message{Error: rawjson.With(nil, "message", rawjson.String(err.Error()))}
	}
	answer := rawjson.Object{{Key: "value", Value: result.json}}
	if !raw {
		value, media := result.split()
		answer.Set("value", value)
		if media != nil {
			answer.Set("media", rawjson.Array(media...))
		}
	}
	return wire.Message{Result: wire.OneLine(answer.JSON())}
}

// output is what a script has logged and returned.
type output struct {
	lines []string
	media []json.RawMessage
	size  int
}

func (o *output) count(size int) error {
	const perItem = 16
	o.size += size + perItem
	if o.size > MaxOutput {
		return fmt.Errorf("its output reached the limit of %d bytes; return only what is needed", MaxOutput)
	}
	return nil
}

func (o *output) addText(text string) error {
	err := o.count(len(text))
	if err == nil {
		o.lines = append(o.lines, text)
	}
	return err
}

func (o *output) addBlock(block json.RawMessage) error {
	err := o.count(len(block))
	if err == nil && rawjson.Kind(block) == '{' {
		o.media = append(o.media, block)
	}
	return err
}

func (o *output) blocks() []json.RawMessage {
	if o.lines == nil {
		return o.media
	}
	text := textblock.New(strings.Join(o.lines, "\n"))
	return append([]json.RawMessage{text}, o.media...)
}
