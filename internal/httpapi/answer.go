package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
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

	header  http.Header
	message rawjson.Object    // the first turn's, updated by each later one
	delta   json.RawMessage   // the latest message_delta
	usage   json.RawMessage   // summed
	content []json.RawMessage // when not streaming

	next     int  // the index of the next block for the caller
	holding  bool // the open block is a local call, which is sent when whole
	midTurn  bool // the caller has seen a part of the current turn
	finished int  // turns

	mu      sync.Mutex // over w, once pings have begun
	pings   *time.Timer
	started bool
	err     error
}

func newAnswer(w http.ResponseWriter, stream bool, p *plan, servers []string) *answer {
	return &answer{w: w, stream: stream, plan: p, servers: append(slices.Clone(servers), gate.Reserved)}
}

// origin returns the server and own name of a local tool, even a made-up one, which gets an error result.
func (a *answer) origin(tool string) (server, name string, local bool) {
	if offer, ok := a.plan.offers[tool]; ok {
		return offer.Server, offer.Original, true
	}
	local = !a.plan.theirs[tool] && slices.ContainsFunc(a.servers, func(server string) bool { return registry.Owns(server, tool) })
	if server, name, _ = strings.Cut(tool, "__"); toolName(server, name) != tool {
		server, name = gate.Reserved, tool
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
		a.start(event.Data)
	case "content_block_start", "content_block_delta", "content_block_stop":
		a.relayBlock(event)
	case "message_delta", "message_stop":
	default:
		if a.started {
			a.send(event.Type, event.Data)
		}
	}
	return a.flush()
}

func (a *answer) relayBlock(event claude.Event) {
	if block := rawjson.Get(event.Data, "content_block"); block != nil {
		a.holding = rawjson.Text(block, "type") == "tool_use" && a.Local(rawjson.Text(block, "name"))
	}
	if !a.holding {
		a.midTurn = true
		a.send(event.Type, rawjson.With(event.Data, "index", rawjson.Number(a.next)))
		if event.Type == "content_block_stop" {
			a.next++
		}
	} else if event.Block != nil {
		a.midTurn = true
		a.add(a.fold(event.Block))
	}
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
	a.send("message_start", data)
	for _, listing := range a.plan.listings {
		a.add(listing)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pings = time.AfterFunc(pingEvery, a.ping)
}

const pingEvery = 500 * time.Millisecond

// ping keeps proxies and idle timers content while tools run.
func (a *answer) ping() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pings != nil && a.err == nil {
		_, _ = io.WriteString(a.w, "event: ping\ndata: {\"type\":\"ping\"}\n\n")
		a.err = http.NewResponseController(a.w).Flush()
		a.pings.Reset(10 * pingEvery)
	}
}

func (a *answer) stopPings() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pings != nil {
		a.pings.Stop()
		a.pings = nil
	}
}

func (a *answer) send(kind string, data []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err == nil {
		_, a.err = a.w.Write(slices.Concat([]byte("event: "+safetext.Line(kind)+"\ndata: "), wire.OneLine(data), []byte("\n\n")))
	}
}

func (a *answer) flush() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err == nil && a.started {
		a.err = http.NewResponseController(a.w).Flush()
	}
	if a.pings != nil {
		a.pings.Reset(pingEvery)
	}
	return a.err
}

// add gives the caller a whole block.
func (a *answer) add(block json.RawMessage) {
	if !a.stream {
		a.content = append(a.content, block)
		return
	}
	event := func(kind, rest string) {
		a.send(kind, fmt.Appendf(nil, `{"type":%q,"index":%d%s}`, kind, a.next, rest))
	}
	delta := ""
	switch rawjson.Text(block, "type") {
	case "mcp_tool_use":
		delta = `{"type":"input_json_delta","partial_json":` + string(rawjson.String(string(rawjson.Get(block, "input")))) + "}"
		block = rawjson.With(block, "input", json.RawMessage("{}"))
	case "text":
		delta = `{"type":"text_delta","text":` + string(rawjson.Get(block, "text")) + "}"
		block = rawjson.With(block, "text", json.RawMessage(`""`))
	}
	if event("content_block_start", `,"content_block":`+string(block)); delta != "" {
		event("content_block_delta", `,"delta":`+delta)
	}
	event("content_block_stop", "")
	a.next++
}

func (a *answer) Turn(response *claude.Response) {
	a.finished, a.midTurn = a.finished+1, false
	for key, value := range rawjson.Members(response.Message) {
		if key == "usage" {
			a.usage = sum(a.usage, value)
		} else if key != "id" || a.finished == 1 {
			a.message.Set(key, value)
		}
	}
	if !a.stream {
		for _, block := range response.Content {
			a.add(a.fold(&block))
		}
	}
}

func (a *answer) Results(results []json.RawMessage) error {
	for _, result := range results {
		a.add(foldResult(result))
	}
	return a.flush()
}

// sum adds the numbers of two usage objects, and joins their lists.
func sum(a, b json.RawMessage) json.RawMessage {
	switch {
	case rawjson.Absent(b) && a != nil:
		return a
	case rawjson.Kind(a) != rawjson.Kind(b):
		return b
	case rawjson.Kind(a) == '0':
		return rawjson.Number(rawjson.Int(a) + rawjson.Int(b))
	case rawjson.Kind(a) == '[':
		return rawjson.Array(append(rawjson.List(a), rawjson.List(b)...)...)
	case rawjson.Kind(a) == '{':
		total := rawjson.Parse(a)
		for key, value := range rawjson.Members(b) {
			total.Set(key, sum(total.Get(key), value))
		}
		return total.JSON()
	}
	return b
}

func (a *answer) finish(stopReason string) {
	a.stopPings()
	if a.usage == nil {
		a.usage = json.RawMessage(`{"input_tokens":0,"output_tokens":0}`)
	}
	if a.stream {
		delta := rawjson.With(rawjson.Get(a.delta, "delta"), "stop_reason", rawjson.String(stopReason))
		a.send("message_delta", rawjson.With(rawjson.With(a.delta, "delta", delta), "usage", a.usage))
		a.send("message_stop", []byte(`{"type":"message_stop"}`))
		return
	}
	a.message.Set("stop_reason", rawjson.String(stopReason))
	a.message.Set("content", rawjson.Array(slices.Concat(a.plan.listings, a.content)...))
	a.message.Set("usage", a.usage)
	relayHeaders(a.w.Header(), a.header)
	writeJSON(a.w, http.StatusOK, a.message.JSON())
}

// fail returns err if it can still be an HTTP error. A repeat of the request would run the tools again.
func (a *answer) fail(err error) error {
	if a.stopPings(); !a.started {
		if a.ran.Load() {
			a.w.Header().Set("X-Should-Retry", "false")
		}
		return err
	}
	_, _, body := describe(err)
	a.send("error", body)
	return nil
}
