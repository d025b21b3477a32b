package messages

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An unsealer puts the turns of a history's envelopes back in their places. It never runs anything.
//
// The caller was also shown those turns' text, thinking and calls of its own. These copies are left
// out. They are known by their content, since a framework may have moved, merged or dropped them.
type unsealer struct {
	opener
	out []json.RawMessage
	// waiting holds the results of a turn that also called a tool of the caller's.
	// Both sides' results belong in one message.
	waiting []json.RawMessage
}

func unseal(messages []json.RawMessage) ([]json.RawMessage, error) {
	u := unsealer{opener: opener{room: LargestBody}}
	for i, message := range messages {
		if err := u.add(message); err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	u.answer(nil)
	return u.out, nil
}

func (u *unsealer) add(message json.RawMessage) error {
	role, content := rawjson.Text(message, "role"), rawjson.Get(message, "content")
	sealed := holdsEnvelope(message)
	switch {
	case sealed && role != "assistant":
		return fmt.Errorf("a redacted_thinking block belongs in an assistant message, not one of the role %q", role)
	case sealed:
		return u.unfold(rawjson.List(content))
	case role == "user" && u.waiting != nil:
		u.answer(translate.Content(content))
	default:
		u.answer(nil)
		u.out = append(u.out, message)
	}
	return nil
}

// answer writes out the results that are waiting, and then the caller's.
func (u *unsealer) answer(theirs []json.RawMessage) {
	if u.waiting != nil {
		u.out = append(u.out, translate.Message("user", append(u.waiting, theirs...)...))
		u.waiting = nil
	}
}

func (u *unsealer) say(blocks []json.RawMessage) {
	if len(blocks) > 0 {
		u.answer(nil)
		u.out = append(u.out, translate.Message("assistant", blocks...))
	}
}

// unfold writes out the turns of one assistant message.
func (u *unsealer) unfold(blocks []json.RawMessage) error {
	var turns []sealedTurn
	shown := make(map[string]bool)
	for _, block := range blocks {
		if !isEnvelope(block) {
			shown[identity(block)] = true
			continue
		}
		turn, err := u.open(block)
		if err != nil {
			return err
		}
		turns = append(turns, turn)
	}
	between := withoutCopies(blocks, turns)
	for i, turn := range turns {
		kept, hasTheirs := turn.withCalls(shown)
		u.say(append(between[i], kept...))
		u.waiting = append(u.waiting, turn.results...)
		if !hasTheirs {
			u.answer(nil)
		}
	}
	u.say(between[len(turns)])
	return nil
}

// withCalls returns the turn's blocks, less those of the caller's own calls that it has taken
// out of its history, and reports whether any of its calls is left.
func (t sealedTurn) withCalls(shown map[string]bool) (blocks []json.RawMessage, hasTheirs bool) {
	ours := make(map[string]bool)
	for _, result := range t.results {
		ours[rawjson.Text(result, "tool_use_id")] = true
	}
	for _, block := range t.blocks {
		theirs := rawjson.Text(block, "type") == "tool_use" && !ours[rawjson.Text(block, "id")]
		if theirs && !shown[identity(block)] {
			continue
		}
		hasTheirs = hasTheirs || theirs
		blocks = append(blocks, block)
	}
	return blocks, hasTheirs
}

// withoutCopies returns the blocks that none of the turns holds: those before each envelope, then those after the last.
func withoutCopies(blocks []json.RawMessage, turns []sealedTurn) [][]json.RawMessage {
	copies := copiesOf(turns)
	between := make([][]json.RawMessage, len(turns)+1)
	var merged []json.RawMessage // the last turn's text, where it was joined to that of earlier ones
	at := 0
	for _, block := range blocks {
		switch {
		case isEnvelope(block):
			at++
		case rawjson.Text(block, "type") == "text":
			text := rawjson.Text(block, "text")
			rest := copies.cutText(text)
			switch blank := strings.TrimSpace(rest) == ""; {
			case blank && (rest != text || at < len(turns)):
			case rest == text:
				between[at] = append(between[at], block)
			default:
				merged = append(merged, rawjson.With(block, "text", rawjson.String(rest)))
			}
		case !copies.take(block):
			between[at] = append(between[at], block)
		}
	}
	last := between[at]
	thinking := 0
	for thinking < len(last) && strings.HasSuffix(rawjson.Text(last[thinking], "type"), "thinking") {
		thinking++
	}
	between[at] = slices.Insert(last, thinking, merged...)
	return between
}

// copies are what the caller was shown of sealed turns, and has not yet been found in its message.
type copies struct {
	texts  []string       // in order
	others map[string]int // by identity
}

func copiesOf(turns []sealedTurn) *copies {
	c := &copies{others: make(map[string]int)}
	for _, turn := range turns {
		for _, block := range turn.blocks {
			if rawjson.Text(block, "type") != "text" {
				c.others[identity(block)]++
			} else if text := rawjson.Text(block, "text"); strings.TrimSpace(text) != "" {
				c.texts = append(c.texts, text)
			}
		}
	}
	return c
}

// identity is the same for a block and for any framework's spelling of it.
func identity(block json.RawMessage) string {
	fields := rawjson.Parse(block)
	return fields.Text("type") + " " +
		fields.Text("id") + fields.Text("tool_use_id") + fields.Text("signature") + fields.Text("data")
}

// take reports whether block is a copy.
func (c *copies) take(block json.RawMessage) bool {
	key := identity(block)
	c.others[key]--
	return c.others[key] >= 0
}

// cutText returns text without the copies that it starts with. A framework may have trimmed them.
func (c *copies) cutText(text string) string {
	for len(c.texts) > 0 {
		rest, found := strings.CutPrefix(text, c.texts[0])
		if !found {
			rest, found = strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), strings.TrimSpace(c.texts[0]))
		}
		if !found {
			break
		}
		text = rest
		c.texts = c.texts[1:]
	}
	return text
}
