package agent

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A prompt lays a conversation out as request bodies. Each message is encoded
// and measured once, and cache marks roll along the newest ones.
type prompt struct {
	tools, system json.RawMessage
	marks         int // how many the bridge may put on messages

	messages      []json.RawMessage
	joined        []byte // the messages that will never be marked again, each with its comma
	joinedCount   int
	firstMarkable int // the last message with an hour's mark, which must precede ours

	sizes         []size // of each message
	bytes, images int    // of the whole request
	compacted     bool

	plain *plainView // nil for Claude
}

func newPrompt(c history, fields rawjson.Object, plain *plainView) *prompt {
	p := &prompt{tools: c.Tools, system: c.System, plain: plain}
	if plain != nil {
		p.tools = plain.tools()
	}
	p.bytes = len(p.tools) + len(p.system)
	var hour bool
	p.marks, hour = MarksLeft(append([]json.RawMessage{fields.JSON(), c.Tools, c.System}, c.Messages...)...)
	for i := 0; hour && i < len(c.Messages); i++ {
		if _, here := MarksLeft(c.Messages[i]); here {
			p.firstMarkable = i
		}
	}
	if p.marks > 2 && !hour && p.system != nil {
		p.system = markLast(p.system)
	}
	p.marks = min(p.marks, 2)
	if !rawjson.Absent(fields.Get("cache_control")) { // the caller's top-level mark does the rolling
		p.marks = 0
	}
	p.compacted = plain == nil && len(c.Messages) > 0 && isSummary(c.Messages[0])
	return p
}

func hasTools(array json.RawMessage) bool { return len(array) > len("[]") }

func isSummary(message json.RawMessage) bool {
	blocks := rawjson.List(rawjson.Get(message, "content"))
	return len(blocks) > 0 && rawjson.Text(blocks[0], "type") == "compaction"
}

// update takes in the messages that were added since the last time.
func (p *prompt) update(messages []json.RawMessage) {
	for _, message := range messages[len(p.messages):] {
		if p.plain != nil {
			message = p.plain.message(message)
		}
		p.messages = append(p.messages, message)
		added := measure(message)
		p.sizes = append(p.sizes, added)
		p.bytes += added.bytes
		p.images += added.images
	}
	if p.plain != nil {
		tools := p.plain.tools()
		p.bytes += len(tools) - len(p.tools)
		p.tools = tools
	}
}

// sizeFrom returns the size of the messages from first on, as of the last update.
func (p *prompt) sizeFrom(first int) size {
	var total size
	for _, s := range p.sizes[first:] {
		total.bytes += s.bytes
		total.fileBytes += s.fileBytes
		total.images += s.images
		total.documents += s.documents
	}
	return total
}

// body returns the pieces of a request. They stay valid as the prompt grows.
func (p *prompt) body(fields rawjson.Object) [][]byte {
	// The newest message is marked for the next request to find. The one that
	// ended the last request is too, since a look-up goes back only 20 blocks.
	last := len(p.messages) - 1
	for ; p.joinedCount < last-2; p.joinedCount++ {
		p.joined = append(p.joined, p.messages[p.joinedCount]...)
		p.joined = append(p.joined, ',')
	}
	tail := slices.Clone(p.messages[p.joinedCount:])
	for _, i := range []int{last, last - 2}[:max(p.marks, 0)] {
		if at, marked := p.markNear(i); marked != nil {
			tail[at-p.joinedCount] = marked
		}
	}
	if p.plain != nil && !hasTools(p.tools) {
		fields = slices.Clone(fields)
		fields.Take("tool_choice")
	}
	opening := fields.JSON()
	pieces := [][]byte{opening[:len(opening)-1]}
	if hasTools(p.tools) {
		pieces = append(pieces, []byte(`,"tools":`), p.tools)
	}
	if p.system != nil {
		pieces = append(pieces, []byte(`,"system":`), p.system)
	}
	return append(pieces, []byte(`,"messages":[`), p.joined, append(rawjson.Array(tail...)[1:], '}'))
}

// markNear returns the message at i with a cache mark, or else the one before it, and its index.
// A message with clear_at goes away, and cannot take one. It returns nil if neither may.
func (p *prompt) markNear(i int) (int, json.RawMessage) {
	for at := i; at >= max(i-1, p.firstMarkable, p.joinedCount); at-- {
		message := rawjson.Parse(p.messages[at])
		if message.Get("clear_at") == nil {
			message.Set("content", markLast(message.Get("content")))
			return at, message.JSON()
		}
	}
	return 0, nil
}
