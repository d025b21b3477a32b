package bridge

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Conversation is a frozen start and a history that only grows, since any
// edit would invalidate the model's thinking blocks and the prompt cache. The
// zero value is a new one. It serves one run at a time.
type Conversation struct {
	ID string
	// Save, if set, is given each entry as it happens. [Conversation.Replay]
	// of the same entries rebuilds the conversation.
	Save func(Entry) error

	Setup
	Tools    json.RawMessage
	Messages []json.RawMessage

	mu      sync.Mutex
	open    []string                   // the calls of the last message
	results map[string]json.RawMessage // those of them that are answered
	grants  []Grant
	tokens  int // the size of the prompt and answer that were last counted
	counted int // how many messages that covers
}

// Setup is what a conversation is started with, beside its tools.
type Setup struct {
	Model   string          `json:"model"`
	System  json.RawMessage `json:"system,omitzero"`
	Servers []string        `json:"servers,omitzero"`
}

// An Entry is one step of a conversation.
type Entry struct {
	Kind  EntryKind
	Value json.RawMessage
}

// An EntryKind says what an entry's value is.
type EntryKind string

// The kinds of entry.
const (
	EntrySetup   EntryKind = "setup"   // a Setup
	EntryTools   EntryKind = "tools"   // the tools array
	EntryMessage EntryKind = "message" // a message
	EntryResult  EntryKind = "result"  // a tool_result; the last of a turn completes its user message
	EntryTokens  EntryKind = "tokens"  // the conversation's size, as the API counted it
	EntrySummary EntryKind = "summary" // a message that replaces all before it
	EntryGrant   EntryKind = "grant"   // a Grant for this conversation
)

// Replay applies an entry without saving it.
func (c *Conversation) Replay(entry Entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apply(entry)
}

// record saves an entry and applies it, even if saving fails.
func (c *Conversation) record(kind EntryKind, value json.RawMessage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := Entry{kind, value}
	if err := c.apply(entry); err != nil || c.Save == nil {
		return err
	}
	if err := c.Save(entry); err != nil {
		return fmt.Errorf("the conversation cannot be saved: %w", err)
	}
	return nil
}

func (c *Conversation) apply(entry Entry) error {
	switch entry.Kind {
	case EntrySetup:
		return rawjson.Unmarshal(entry.Value, &c.Setup)
	case EntryTools:
		c.Tools = entry.Value
	case EntrySummary:
		c.Messages, c.open, c.tokens, c.counted = []json.RawMessage{entry.Value}, nil, 0, 0
	case EntryMessage:
		c.Messages, c.open, c.results = append(c.Messages, entry.Value), nil, make(map[string]json.RawMessage)
		for block := range rawjson.Items(rawjson.Get(entry.Value, "content")) {
			if rawjson.Text(block, "type") == "tool_use" {
				c.open = append(c.open, rawjson.Text(block, "id"))
			}
		}
	case EntryResult:
		c.answer(entry.Value)
	case EntryTokens:
		c.tokens, c.counted = rawjson.Int(entry.Value), len(c.Messages)
	case EntryGrant:
		c.grants = append(c.grants, Grant{})
		return rawjson.Unmarshal(entry.Value, &c.grants[len(c.grants)-1])
	default:
		return fmt.Errorf("unknown entry %q", entry.Kind)
	}
	return nil
}

func (c *Conversation) answer(result json.RawMessage) {
	if c.open == nil {
		return
	}
	if c.results[rawjson.Text(result, "tool_use_id")] = result; len(c.results) < len(c.open) {
		return
	}
	content := make([]json.RawMessage, len(c.open))
	for i, id := range c.open {
		content[i] = c.results[id]
	}
	c.Messages, c.open = append(c.Messages, translate.Message("user", content...)), nil
}

// Settle answers the calls that an earlier run left open. They are never run
// again, since they may have run before it died.
func (c *Conversation) Settle() error {
	return c.answerOpen("The bridge stopped before this call was answered, so its outcome is unknown: it may or may not have run. Check before repeating it.")
}

func (c *Conversation) answerOpen(text string) error {
	for _, id := range slices.Clone(c.open) {
		if c.results[id] != nil {
			continue
		}
		if err := c.record(EntryResult, translate.ToolResult(id, []json.RawMessage{translate.TextBlock(text)}, true)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conversation) allow(grant Grant) error { return c.record(EntryGrant, rawjson.Marshal(grant)) }

func (c *Conversation) allows(grant Grant) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.grants, grant)
}
