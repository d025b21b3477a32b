package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A plainView shows a conversation to a model that is not Claude, whose server may skip
// without a word the blocks that it does not know. The conversation itself stays as it is.
type plainView struct {
	model claude.Model
	// onlyResults leaves alone the files that a client has put in its own messages.
	onlyResults bool

	loaded   []json.RawMessage
	deferred map[string]json.RawMessage // by name, until a result refers to it
}

// plainView returns nil for Claude.
func (l *loop) plainView(tools json.RawMessage) *plainView {
	if !l.model.NotClaude {
		return nil
	}
	v := &plainView{model: l.model, onlyResults: !l.keepsHistory, deferred: make(map[string]json.RawMessage)}
	if l.forbidsCalls() { // the server may ignore that choice, or refuse any tools for this model
		return v
	}
	for definition := range rawjson.Items(tools) {
		fields := rawjson.Parse(definition)
		name := fields.Text("name")
		if l.session.Authority.Covers(name) && rawjson.Bool(fields.Take("defer_loading")) {
			v.deferred[name] = fields.JSON()
		} else {
			v.loaded = append(v.loaded, definition)
		}
	}
	return v
}

// tools returns those that are loaded as of the messages so far.
func (v *plainView) tools() json.RawMessage { return rawjson.Array(v.loaded...) }

func (v *plainView) message(message json.RawMessage) json.RawMessage {
	blocks := blocksOf(message)
	if isSummary(message) && !v.onlyResults {
		return summaryInWords(rawjson.Text(blocks[0], "content"))
	}
	if fromModel(message) || len(blocks) == 0 {
		return message
	}
	for i, block := range blocks {
		if isResult(block) {
			blocks[i] = v.result(block)
		} else if !v.onlyResults {
			blocks[i] = v.file(block)
		}
	}
	return withBlocks(message, blocks)
}

// result loads the tools that a result refers to, and gives its references and files as text.
func (v *plainView) result(result json.RawMessage) json.RawMessage {
	content := blocksOf(result)
	if len(content) == 0 {
		return result
	}
	for i, block := range content {
		if name := rawjson.Text(block, "tool_name"); v.deferred[name] != nil {
			v.loaded = append(v.loaded, v.deferred[name])
			delete(v.deferred, name)
		}
		content[i] = v.file(block)
	}
	if text := builtin.ReferenceText(content); text != "" {
		content = []json.RawMessage{translate.TextBlock(text)}
	}
	return withBlocks(result, content)
}

// file returns a text document as text, a note for a file that the model cannot take, and any other block as it is.
func (v *plainView) file(block json.RawMessage) json.RawMessage {
	if kind := unreadable(v.model, block); kind != "" {
		return translate.TextBlock(fmt.Sprintf("[A file is left out here, as this model takes no %s.]", kind))
	}
	if !isTextDocument(block) {
		return block
	}
	source := rawjson.Get(block, "source")
	text := rawjson.Text(source, "data") + textOf(blocksOf(source))
	title := cmp.Or(rawjson.Text(block, "title"), "untitled")
	return translate.TextBlock(fmt.Sprintf("[The file %q]\n%s\n[End of the file]\n", title, text))
}

func isTextDocument(block json.RawMessage) bool {
	return typeOf(block) == "document" && slices.Contains([]string{"text", "content"}, rawjson.Text(block, "source", "type"))
}

// unreadable returns "images" or "pdfs" if the block is of that kind and the model takes none, or else "".
func unreadable(model claude.Model, block json.RawMessage) string {
	switch {
	case !model.NotClaude:
	case typeOf(block) == "image" && !model.Images:
		return "images"
	case typeOf(block) == "document" && !isTextDocument(block) && !model.PDFs:
		return "pdfs"
	}
	return ""
}
