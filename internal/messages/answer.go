package messages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// An answer folds the turns of a run into one assistant message, whole or
// streamed. It implements [agent.Client].
type answer struct {
	w       http.ResponseWriter
	stream  bool
	plan    *plan
	servers []string
	ran     atomic.Bool // a tool has been started

	mayFallBack bool // the request lets another model take over in mid-turn

	seals    bool              // the bridge's calls go in envelopes, not in mcp_* blocks
	hiding   bool              // the block being streamed is such a call
	unsealed []json.RawMessage // the latest turn, until it is sealed

	header  http.Header
	opening json.RawMessage   // the message as message_start showed it
	message rawjson.Object    // the first turn's, updated by each later one
	delta   json.RawMessage   // the latest turn's message_delta
	usage   json.RawMessage   // summed
	content []json.RawMessage // when not streaming

	next     int          // the index of the next block for the caller
	held     []*heldBlock // the current turn's blocks that the caller has yet to see
	midTurn  bool         // the caller has seen a part of the current turn
	finished int          // turns

	events  eventStream
	started bool // the caller has been sent message_start
}

func newAnswer(w http.ResponseWriter, q *request, p *plan) *answer {
	return &answer{
		w:           w,
		events:      eventStream{w: w},
		stream:      rawjson.Bool(q.fields.Get("stream")),
		plan:        p,
		servers:     append(slices.Clone(q.caller.Servers), gate.Reserved),
		mayFallBack: !rawjson.Absent(q.fields.Get("fallbacks")),
		seals:       q.implied,
	}
}

// origin returns the server and own name of a local tool, even a made-up one, which gets an error result.
func (a *answer) origin(tool string) (server, name string, local bool) {
	if offer, ok := a.plan.offers[tool]; ok {
		return offer.Server, offer.Original, true
	}
	owns := func(server string) bool { return registry.Owns(server, tool) }
	local = !a.plan.theirs[tool] && slices.ContainsFunc(a.servers, owns)
	server, name, _ = strings.Cut(tool, "__")
	if toolName(server, name) != tool {
		return gate.Reserved, tool, local
	}
	return server, name, local
}

func (a *answer) Local(tool string) bool {
	_, _, local := a.origin(tool)
	return local
}

// Returns keeps the fields of a tool_use that survive folding.
func (*answer) Returns(use json.RawMessage) json.RawMessage {
	var bare rawjson.Object
	for _, key := range []string{"type", "id", "name", "input"} {
		bare.Set(key, rawjson.Get(use, key))
	}
	return bare.JSON()
}

// fold returns a block as the caller sees it.
func (a *answer) fold(block *claude.Block) json.RawMessage {
	if server, name, local := a.origin(rawjson.Text(block.JSON, "name")); local && block.Type == "tool_use" {
		return foldUse(block.JSON, server, name)
	}
	return block.JSON
}

// Retry leaves a first request's failure to the caller's SDK, and cannot take back what was streamed.
func (a *answer) Retry() bool { return (a.finished > 0 || a.started) && !a.midTurn }

func (a *answer) Event(event claude.Event) error {
	if a.header == nil {
		a.header = event.Header
	}
	if event.Type == "message_delta" {
		a.delta = slices.Clone(event.Data)
	}
	if !a.stream {
		return nil
	}
	switch event.Type {
	case "message_start":
		a.held = nil // left by a try that broke off
		a.delta = nil
		a.start(event.Data)
	case "content_block_start", "content_block_delta", "content_block_stop":
		a.relayBlock(event)
	case "message_delta", "message_stop":
	default:
		// The Vercel AI SDK fails on an event that it does not know.
		if a.started && (!a.seals || event.Type == "ping") {
			a.events.send(event.Type, event.Data)
		}
	}
	return a.events.flush()
}

func (a *answer) start(data json.RawMessage) {
	if a.started {
		return
	}
	relayHeaders(a.w.Header(), a.header)
	a.w.Header().Set("Content-Type", "text/event-stream")
	a.w.Header().Set("Cache-Control", "no-cache")
	a.w.Header().Set("X-Accel-Buffering", "no")
	a.started = true
	a.opening = rawjson.With(rawjson.Get(data, "message"), "content", rawjson.Array())
	a.events.send("message_start", rawjson.With(data, "message", a.opening))
	for _, listing := range a.plan.listings {
		a.add(listing)
	}
	a.events.startPings()
}

// add gives the caller a whole block.
func (a *answer) add(block json.RawMessage) {
	if !a.stream {
		a.content = append(a.content, block)
		return
	}
	event := func(kind, rest string) {
		a.events.send(kind, fmt.Appendf(nil, `{"type":%q,"index":%d%s}`, kind, a.next, rest))
	}
	if rawjson.Text(block, "type") == "text" {
		event("content_block_start", `,"content_block":`+string(rawjson.With(block, "text", rawjson.String(""))))
		event("content_block_delta", `,"delta":{"type":"text_delta","text":`+string(rawjson.Get(block, "text"))+"}")
	} else {
		// A call's input is not repeated in a delta: some clients ignore that, and others append it.
		event("content_block_start", `,"content_block":`+string(block))
	}
	event("content_block_stop", "")
	a.next++
}

func (a *answer) Turn(response *claude.Response) {
	a.release()
	a.finished++
	a.midTurn = false
	for key, value := range rawjson.Members(response.Message) {
		switch {
		case key == "usage":
			a.usage = sum(a.usage, value)
		case key == "id" && a.finished > 1:
		case key == "container" && rawjson.Absent(value) && a.finished > 1: // an earlier turn's is still there
		default:
			a.message.Set(key, value)
		}
	}
	if a.seals {
		a.keepTurn(response.Content)
	}
	if a.stream {
		_ = a.events.flush() // a failure is kept, and Results returns it
		return
	}
	for _, block := range response.Content {
		if !a.hides(block.JSON) {
			a.add(a.fold(&block))
		}
	}
}

func (a *answer) Results(results []json.RawMessage) error {
	if a.seals {
		a.seal(results)
		return a.events.flush()
	}
	for _, result := range results {
		a.add(foldResult(result))
	}
	return a.events.flush()
}

func (a *answer) finish(stopReason string) {
	a.sealUnanswered()
	a.events.stopPings()
	if a.usage == nil {
		a.usage = json.RawMessage(`{"input_tokens":0,"output_tokens":0}`)
	}
	a.message.Set("stop_reason", rawjson.String(stopReason))
	if a.stream {
		a.events.send("message_delta", a.closingDelta())
		a.events.send("message_stop", []byte(`{"type":"message_stop"}`))
		return
	}
	a.message.Set("content", rawjson.Array(slices.Concat(a.plan.listings, a.content)...))
	a.message.Set("usage", a.usage)
	relayHeaders(a.w.Header(), a.header)
	writeJSON(a.w, http.StatusOK, a.message.JSON())
}

// closingDelta returns the last turn's message_delta, with every field that has changed since message_start.
func (a *answer) closingDelta() json.RawMessage {
	event := rawjson.Parse(a.delta)
	event.Set("type", rawjson.String("message_delta"))
	delta := rawjson.Parse(event.Get("delta"))
	delta.Set("stop_reason", a.message.Get("stop_reason"))
	for _, field := range a.message {
		switch {
		case bytes.Equal(field.Value, rawjson.Get(a.opening, field.Key)):
		case event.Get(field.Key) != nil, field.Key == "context_management", field.Key == "input_transformations":
			event.Set(field.Key, field.Value) // the API has these beside the delta
		default:
			delta.Set(field.Key, field.Value)
		}
	}
	event.Set("delta", delta.JSON())
	event.Set("usage", a.usage)
	return event.JSON()
}

// fail returns err if it can still be an HTTP error. A repeat of the request would run the tools again.
func (a *answer) fail(err error) error {
	a.events.stopPings()
	if !a.started {
		if a.ran.Load() {
			a.w.Header().Set("X-Should-Retry", "false")
		}
		return err
	}
	_, _, body := describe(err)
	a.events.send("error", body)
	return nil
}
