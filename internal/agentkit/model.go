// Package agentkit runs real coding agents without a network, for test/agents and bench.
// StartModel is their model, Agents says how each is started, and Offline makes the namespace that they run in.
package agentkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// A Request is what an agent tells its model, whichever API it uses.
type Request struct {
	Tools   []Tool
	Prompt  string   // all the text of the system and the user
	Results []string // of each call so far, as JSON
}

// A Tool is one that the model is offered.
type Tool struct {
	Namespace  string // only Codex has them
	Name       string
	Definition string // as JSON
}

// FullName is the name with its namespace, if it has one.
func (t Tool) FullName() string {
	if t.Namespace == "" {
		return t.Name
	}
	return t.Namespace + "__" + t.Name
}

// A Call is the model's use of a tool.
type Call struct {
	Tool      Tool
	Arguments json.RawMessage
}

// An api is one provider's format. Its answer is a stream's events: for a call, or for the last word if call is nil.
type api struct {
	read   func(body gjson.Result) Request
	answer func(id string, call *Call) []object
}

const lastWord = "Done."

// StartModel serves Anthropic's Messages, OpenAI's Responses and Google's Gemini API on loopback.
// The model makes the call that next returns, and ends its turn on nil.
// Requests without tools, such as those for a title, do not reach next.
func StartModel(next func(Request) *Call) *httptest.Server {
	mux := http.NewServeMux()
	for pattern, format := range map[string]api{
		"POST /v1/messages":            {readMessages, answerMessages},
		"POST /v1/responses":           {readResponses, answerResponses},
		"POST /v1beta/models/{action}": {readGemini, answerGemini},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return
			}
			request := format.read(gjson.ParseBytes(body))
			var call *Call
			if len(request.Tools) > 0 {
				call = next(request)
			}
			stream(w, format.answer(fmt.Sprintf("call_%d", len(request.Results)), call))
		})
	}
	return httptest.NewServer(mux)
}

func stream(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

// textOf returns the text of a string, or of a list of blocks.
func textOf(content gjson.Result) string {
	if content.Type == gjson.String {
		return content.Str + "\n"
	}
	var text strings.Builder
	for _, block := range content.Get("#.text").Array() {
		text.WriteString(block.Str + "\n")
	}
	return text.String()
}
