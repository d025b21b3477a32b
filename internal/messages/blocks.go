package messages

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A heldBlock is a streamed block that waits for the end of its turn. A
// fallback block voids the calls before it, and a stream cannot take one back.
// So a call is held, and with it all that follows, to keep the order.
type heldBlock struct {
	call   bool
	local  bool
	events []claude.Event
}

// relayBlock sends or holds an event of a content block.
func (a *answer) relayBlock(event claude.Event) {
	if event.Type == "content_block_start" {
		a.openBlock(event)
	}
	if a.hiding {
		return
	}
	if len(a.held) == 0 {
		a.sendBlockEvent(event)
		return
	}
	open := a.held[len(a.held)-1]
	if open.local && event.Block == nil { // it will be sent whole
		return
	}
	event.Data = slices.Clone(event.Data)
	open.events = append(open.events, event)
}

func (a *answer) openBlock(event claude.Event) {
	block := rawjson.Get(event.Data, "content_block")
	kind := rawjson.Text(block, "type")
	a.hiding = a.hides(block)
	if a.hiding {
		return
	}
	if kind == "fallback" {
		a.held = slices.DeleteFunc(a.held, func(held *heldBlock) bool { return held.call })
		a.release()
		return
	}
	call := kind == "tool_use"
	local := call && a.Local(rawjson.Text(block, "name"))
	// The caller's own calls are streamed as they are written wherever that is safe.
	if local || call && a.mayFallBack || len(a.held) > 0 {
		a.held = append(a.held, &heldBlock{call: call, local: local})
	}
}

// release sends the blocks that are held.
func (a *answer) release() {
	for _, held := range a.held {
		a.midTurn = true
		for _, event := range held.events {
			if held.local {
				a.add(a.fold(event.Block))
			} else {
				a.sendBlockEvent(event)
			}
		}
	}
	a.held = nil
}

func (a *answer) sendBlockEvent(event claude.Event) {
	a.midTurn = true
	a.events.send(event.Type, rawjson.With(event.Data, "index", rawjson.Number(a.next)))
	// A block that ends as incomplete is discarded, and the next one takes its index.
	if event.Type == "content_block_stop" && !rawjson.Bool(event.Data, "incomplete") {
		a.next++
	}
}
