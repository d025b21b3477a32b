package agent

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A prompt lays a conversation out as request bodies. Each message is encoded
// and measured once, and cache marks roll along the newest ones.
type prompt struct {
	tools, system json.RawMessage
	marks         int // how many the bridge may put on messages

	messages []json.RawMessage
	joined   []byte // the messages that will never be marked again, each with its comma
	nJoined  int
	firstOK  int // marks may go from this message on: an hour's mark must precede ours

	bytes, images int
	compacted     bool
}

const mostMarks = 4

var (
	markKey  = []byte(`_control":{`) // it starts with a rare byte, which makes the search fast
	hourMark = []byte(`"ttl":"1h"`)
	anImage  = []byte(`"type":"image"`)
)

// MarksLeft returns how many cache marks a request still has room for, given
// its parts as compact JSON, and whether one of theirs lasts an hour.
func MarksLeft(parts ...json.RawMessage) (left int, hour bool) {
	left = mostMarks
	for _, part := range parts {
		if n := bytes.Count(part, markKey); n > 0 {
			left -= n
			hour = hour || bytes.Contains(part, hourMark)
		}
	}
	return left, hour
}

func newPrompt(c *Conversation, fields rawjson.Object) *prompt {
	p := &prompt{tools: c.Tools, system: c.System}
	p.bytes = len(p.tools) + len(p.system)
	var hour bool
	p.marks, hour = MarksLeft(append([]json.RawMessage{fields.JSON(), c.Tools, c.System}, c.Messages...)...)
	for i, message := range c.Messages {
		if hour && bytes.Contains(message, hourMark) {
			p.firstOK = i
		}
	}
	if p.marks > 2 && !hour && p.system != nil {
		p.system = markLast(p.system)
	}
	p.marks = min(p.marks, 2)
	if !rawjson.Absent(fields.Get("cache_control")) { // the caller's top-level mark does the rolling
		p.marks = 0
	}
	p.compacted = len(c.Messages) > 0 && isSummary(c.Messages[0])
	return p
}

func isSummary(message json.RawMessage) bool {
	blocks := rawjson.List(rawjson.Get(message, "content"))
	return len(blocks) > 0 && rawjson.Text(blocks[0], "type") == "compaction"
}

// update takes in the messages that were added since the last time.
func (p *prompt) update(messages []json.RawMessage) {
	for _, message := range messages[len(p.messages):] {
		p.bytes += len(message)
		p.images += bytes.Count(message, anImage)
	}
	p.messages = messages
}

// body returns the pieces of a request. They stay valid as the prompt grows.
func (p *prompt) body(fields rawjson.Object) [][]byte {
	// The newest message is marked for the next request to find. The one that
	// ended the last request is too, since a look-up goes back only 20 blocks.
	last := len(p.messages) - 1
	for ; p.nJoined < last-2; p.nJoined++ {
		p.joined = append(append(p.joined, p.messages[p.nJoined]...), ',')
	}
	tail := slices.Clone(p.messages[p.nJoined:])
	for _, i := range []int{last, last - 2}[:max(p.marks, 0)] {
		if i >= p.firstOK {
			message := rawjson.Parse(p.messages[i])
			message.Set("content", markLast(message.Get("content")))
			tail[i-p.nJoined] = message.JSON()
		}
	}
	opening := fields.JSON()
	pieces := [][]byte{opening[:len(opening)-1]}
	if len(p.tools) > len("[]") {
		pieces = append(pieces, []byte(`,"tools":`), p.tools)
	}
	if p.system != nil {
		pieces = append(pieces, []byte(`,"system":`), p.system)
	}
	return append(pieces, []byte(`,"messages":[`), p.joined, append(rawjson.Array(tail...)[1:], '}'))
}

// markLast puts a cache mark on the last block of content, if that can take one.
func markLast(content json.RawMessage) json.RawMessage {
	blocks := translate.Content(content)
	if len(blocks) == 0 {
		return content
	}
	block := rawjson.Parse(blocks[len(blocks)-1])
	markable := slices.Contains([]string{"text", "tool_result", "image", "document"}, block.Text("type"))
	if !markable || !rawjson.Absent(block.Get("cache_control")) {
		return content
	}
	block.Set("cache_control", json.RawMessage(cacheMark))
	blocks[len(blocks)-1] = block.JSON()
	return rawjson.Array(blocks...)
}
