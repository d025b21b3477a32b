package agent

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// rejection returns err if it is the API's word that the request is wrong as it stands, or else nil.
func rejection(err error) *claude.Error {
	failure, ok := errors.AsType[*claude.Error](err)
	if ok && (failure.Status == http.StatusBadRequest || tooLarge(failure)) {
		return failure
	}
	return nil
}

func mentions(failure *claude.Error, phrases ...string) bool {
	message := strings.ToLower(failure.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// fullContext is how servers say that a request does not fit, with any status or in a stream.
var fullContext = []string{
	"prompt is too long", "exceed context limit", // Anthropic
	"input is too long",                                                      // Bedrock
	"exceeds the available context size", "larger than the max context size", // llama.cpp
	"exceeds the context length", "maximum context length", // Ollama, vLLM and gateways
}

func tooLarge(failure *claude.Error) bool {
	return failure.Status == http.StatusRequestEntityTooLarge || mentions(failure, fullContext...)
}

func aboutFiles(failure *claude.Error) bool {
	field, _, _ := strings.Cut(failure.Message, ": ")
	if !strings.Contains(field, " ") && !strings.HasPrefix(field, "messages") { // such as a tool named image_search
		return filePaths(failure) != nil
	}
	return filePaths(failure) != nil || mentions(failure, "pdf", "image", "too much media")
}

func aboutMessages(failure *claude.Error) bool {
	return tooLarge(failure) || aboutFiles(failure) || strings.HasPrefix(failure.Message, "messages")
}

// removeRejected changes what the bridge has put into a request that the API rejected.
// It returns what it changed, in words, or "" if there is nothing more to try.
func (l *loop) removeRejected(failure *claude.Error) (string, error) {
	switch {
	case mentions(failure, "defer_loading", "tool_reference"):
		return l.loadAllTools()
	case mentions(failure, "bound to a different conversation"):
		return l.dropThinking()
	case mentions(failure, "container") && l.conversation.container() != nil:
		return l.dropContainer()
	case l.remarks && mentions(failure, "display", remarksBeta, "beta flag", "adaptive"):
		return l.dropRemarks()
	case l.format != nil && !l.format.inWords && mentions(failure, "output_config.format", "schema is too", "grammar"):
		return l.formatInWords()
	case tooLarge(failure):
		return l.shrink(failure)
	case aboutFiles(failure):
		return l.dropFiles(failure)
	}
	return "", nil
}

// rewrite is [Conversation.rewrite] with the results of [loop.removeRejected].
func (l *loop) rewrite(first int, why string, change blockChange) (string, error) {
	changed, err := l.conversation.rewrite(first, why, change)
	if !changed {
		return "", err
	}
	return why, err
}

// dropThinking is the API's own advice once something before a thinking block has changed.
func (l *loop) dropThinking() (string, error) {
	if !l.keepsHistory && !l.mayDropThinking { // the client changed its history, and should know
		return "", nil
	}
	const why = "earlier thinking is left out, since what came before it has changed"
	return l.rewrite(0, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		if !slices.ContainsFunc(blocks, isThinking) {
			return nil
		}
		return slices.DeleteFunc(blocks, isThinking)
	})
}

// loadAllTools is for a gateway that does not know deferred tools.
func (l *loop) loadAllTools() (string, error) {
	const why = "the API does not take deferred tools, so all are loaded"
	if !l.deferring {
		return "", nil
	}
	l.deferring = false
	definitions := rawjson.List(l.conversation.Tools)
	for i, definition := range definitions {
		if fields := rawjson.Parse(definition); l.session.Authority.Covers(fields.Text("name")) {
			fields.Take("defer_loading")
			definitions[i] = fields.JSON()
		}
	}
	if err := l.conversation.Record(EntryTools, rawjson.Array(definitions...)); err != nil {
		return "", err
	}
	_, err := l.rewrite(0, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		return changeResults(blocks, func(_ json.RawMessage, content []json.RawMessage) []json.RawMessage {
			if text := builtin.ReferenceText(content); text != "" {
				return []json.RawMessage{translate.TextBlock(text)}
			}
			return nil
		})
	})
	return why, err
}

// changeResults gives each tool_result the content that change returns for it,
// unless that is nil. It returns nil if none changed.
func changeResults(
	blocks []json.RawMessage, change func(result json.RawMessage, content []json.RawMessage) []json.RawMessage,
) []json.RawMessage {
	var changed []json.RawMessage
	for i, block := range blocks {
		if !isResult(block) {
			continue
		}
		if content := change(block, blocksOf(block)); content != nil {
			blocks[i] = withBlocks(block, content)
			changed = blocks
		}
	}
	return changed
}
