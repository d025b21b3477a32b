package claude

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Event is one event of a stream.
type Event struct {
	Type  string
	Index int
	Data  json.RawMessage
	// Header is the response's.
	Header http.Header
	// Block is set on the content_block_stop of a block that belongs to the message.
	Block *Block
}

// A Block is a whole content block.
type Block struct {
	Type string
	JSON json.RawMessage
	// BadInput is true if a call's input was not a JSON object. JSON then has
	// an empty one, and the call must not run.
	BadInput bool
}

// A Response is a whole answer.
type Response struct {
	// Message is the message object without its content.
	Message json.RawMessage
	// Content can go back to the API as it is. It lacks the blocks that a fallback made void.
	Content    []Block
	StopReason string
}

// An assembler builds a Response from events, in time linear in their size.
// It shows blocks one after another, also where a server such as llama.cpp lets them overlap.
type assembler struct {
	header  http.Header
	observe func(Event) error
	hide    func(string) string

	message rawjson.Object
	open    map[int]*partial // nil until message_start
	waiting backlog
	content []Block
	done    bool
	calls   bool // a tool_use has begun, since any fallback
	// ending is the message_delta to make up if the stop reason comes only in message_start.
	ending json.RawMessage
	// uncounted is the bytes of output since the API last said how many tokens it has written.
	uncounted int
}

// add takes the data of one event, and shows it to the observer.
func (a *assembler) add(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if err := rawjson.Check(data); err != nil {
		return a.failure("the API's stream holds " + err.Error())
	}
	fields := rawjson.Parse(data)
	event := Event{Type: fields.Text("type"), Index: rawjson.Int(fields.Get("index")), Data: data, Header: a.header}
	block := a.open[event.Index]
	started := a.open != nil
	switch {
	case event.Type == "":
		return nil
	case event.Type == "error":
		return newError(0, a.header, string(data), a.hide)
	case event.Type == "message_start" && !started:
		return a.start(event, fields)
	case event.Type == "content_block_start" && len(a.open) > 0 && block == nil,
		strings.HasPrefix(event.Type, "content_block_") && a.waiting.has(event.Index):
		a.waiting.add(event.Index, data)
		return nil
	case event.Type == "content_block_start" && started && len(a.open) == 0:
		a.open[event.Index] = newPartial(fields.Get("content_block"))
		kind := rawjson.Text(fields.Get("content_block"), "type")
		a.calls = kind == "tool_use" || a.calls && kind != "fallback"
	case event.Type == "content_block_delta" && block != nil:
		a.uncounted += block.add(rawjson.Parse(fields.Get("delta")))
	case event.Type == "content_block_stop" && block != nil:
		return a.stop(event, fields)
	case event.Type == "message_delta" && started:
		if err := a.closeCutBlock(rawjson.Text(fields.Get("delta"), "stop_reason")); err != nil {
			return err
		}
		a.update(fields)
	case event.Type == "message_stop" && a.mayStop():
		if err := a.add(a.ending); err != nil {
			return err
		}
		a.done = true
	case slices.Contains(orderedEvents, event.Type):
		return a.failure("the API's stream has a " + event.Type + " out of place")
	}
	return a.observe(event)
}

// stop ends the open block, and goes on to the one that has waited longest.
func (a *assembler) stop(event Event, fields rawjson.Object) error {
	whole := a.open[event.Index].finish()
	delete(a.open, event.Index)
	if whole.JSON != nil && !rawjson.Bool(fields.Get("incomplete")) {
		a.content = append(a.content, whole)
		event.Block = &whole
	}
	if err := a.observe(event); err != nil {
		return err
	}
	for _, data := range a.waiting.next() {
		if err := a.add(data); err != nil {
			return err
		}
	}
	return nil
}

var orderedEvents = []string{
	"message_start", "content_block_start", "content_block_delta", "content_block_stop",
	"message_delta", "message_stop",
}

func (a *assembler) failure(message string) *Error {
	return &Error{Message: message, Header: a.header, RequestID: requestID(a.header)}
}

// closeCutBlock ends a block that max_tokens has cut, for which the API may send no content_block_stop.
func (a *assembler) closeCutBlock(stopReason string) error {
	for stopReason == "max_tokens" && len(a.open) > 0 {
		index := slices.Collect(maps.Keys(a.open))[0]
		if err := a.add(fmt.Appendf(nil, `{"type":"content_block_stop","index":%d}`, index)); err != nil {
			return err
		}
	}
	return nil
}

// mayStop reports whether the message has a stop reason, and no call that is still being written.
func (a *assembler) mayStop() bool {
	reason := a.stopReason()
	return reason != "" && len(a.waiting.order) == 0 && (len(a.open) == 0 || reason != "tool_use")
}

// stopReason corrects that of a gateway which ends every turn with end_turn, also one that makes calls.
func (a *assembler) stopReason() string {
	reason := a.message.Text("stop_reason")
	if reason == "end_turn" && a.calls {
		return "tool_use"
	}
	return reason
}

// start shows a message_start. Any content and stop reason in it are shown as the events that usually bring them.
func (a *assembler) start(event Event, fields rawjson.Object) error {
	a.open = make(map[int]*partial)
	a.message = rawjson.Parse(fields.Get("message"))
	blocks := rawjson.List(a.message.Take("content"))
	if a.message.Text("stop_reason") != "" {
		a.ending = endingEvent(a.message)
	}
	if len(blocks) > 0 || a.ending != nil {
		event.Data = emptyStartEvent(fields)
	}
	if err := a.observe(event); err != nil {
		return err
	}
	for index, block := range blocks {
		for _, data := range blockEvents(index, block) {
			if err := a.add(data); err != nil {
				return err
			}
		}
	}
	a.uncounted = 0 // the usage in message_start covers these blocks
	return nil
}

// update applies a message_delta.
func (a *assembler) update(fields rawjson.Object) {
	for _, m := range slices.Concat(fields, rawjson.Parse(fields.Get("delta"))) {
		switch m.Key {
		case "type", "delta":
		case "usage":
			a.updateUsage(m.Value)
		case "stop_reason":
			if !rawjson.Absent(m.Value) {
				a.message.Set(m.Key, m.Value)
				a.ending = nil
			}
		default:
			a.message.Set(m.Key, m.Value)
		}
	}
}

// updateUsage takes running totals, which replace the earlier ones.
func (a *assembler) updateUsage(totals []byte) {
	usage := rawjson.Parse(a.message.Get("usage"))
	for key, value := range rawjson.Members(totals) {
		if rawjson.Absent(value) {
			continue
		}
		usage.Set(key, value)
		if key == "output_tokens" {
			a.uncounted = 0
		}
	}
	a.message.Set("usage", usage.JSON())
}

func (a *assembler) response() *Response {
	return &Response{
		Message:    a.message.JSON(),
		Content:    WithoutAbandoned(a.content),
		StopReason: a.stopReason(),
	}
}

// unfinished returns what a broken stream is billed for, or nil if its message never began.
func (a *assembler) unfinished() *Response {
	if a.open == nil {
		return nil
	}
	const bytesPerToken = 4
	usage := rawjson.Parse(a.message.Get("usage"))
	output := rawjson.Int(usage.Get("output_tokens")) + (a.uncounted+bytesPerToken-1)/bytesPerToken
	usage.Set("output_tokens", rawjson.Number(output))
	a.message.Set("usage", usage.JSON())
	return &Response{Message: a.message.JSON()}
}
