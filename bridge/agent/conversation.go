package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Conversation is a frozen start and a history that grows. An edit can invalidate the
// model's thinking and the prompt cache, so one is made only where the API would
// not go on without it. The zero value is a new one. It serves one run at a time.
type Conversation struct {
	ID string
	// Save, if set, is given each entry as it happens. [Conversation.Replay]
	// of the same entries rebuilds the conversation.
	Save func(Entry) error
	// Sync, if set, is called before a turn's writes run. What was saved until then must outlast a power cut.
	Sync func() error

	Setup
	Tools    json.RawMessage
	Messages []json.RawMessage

	mu       sync.Mutex
	results  map[string]json.RawMessage // of the open calls
	grants   []tool.Grant
	progress Progress
}

// Progress is what a conversation's entries say of where it stands.
type Progress struct {
	Open       []string // the calls of the last message, until all are answered
	Tokens     int      // the size of the prompt and answer that were last counted
	Counted    int      // how many messages that covers
	Summarized bool     // the first message is a summary
	Declined   bool     // the API would not answer the history as it stands
	Refusals   int      // by the model, since its last answer
}

// Progress returns where the conversation stands.
func (c *Conversation) Progress() Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.progress
}

// Setup is what a conversation is started with, beside its tools.
type Setup struct {
	Model   string          `json:"model,omitzero"`
	System  json.RawMessage `json:"system,omitzero"`
	Servers []string        `json:"servers,omitzero"`
	// Profile is that of the caller who began it, and holds for every later run.
	Profile string `json:"profile,omitzero"`
	// Request and Betas are the further fields and betas that its requests have.
	Request json.RawMessage `json:"request,omitzero"`
	Betas   []string        `json:"betas,omitzero"`
	// Container is that of the API's code execution, as the last answer gave it.
	Container json.RawMessage `json:"container,omitzero"`
	// Instances names, by server, the process or session that the model has been working with.
	Instances map[string]string `json:"instances,omitzero"`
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
	EntrySetup    EntryKind = "setup"    // a Setup, of which a later one changes the fields that it has
	EntryTools    EntryKind = "tools"    // the tools array
	EntryMessage  EntryKind = "message"  // a message
	EntryResult   EntryKind = "result"   // a tool_result; the last of a turn completes its user message
	EntryTokens   EntryKind = "tokens"   // the conversation's size, as the API counted it
	EntrySummary  EntryKind = "summary"  // a message that replaces all before it
	EntryGrant    EntryKind = "grant"    // a tool.Grant for this conversation
	EntryEdit     EntryKind = "edit"     // an Edit
	EntryDeclined EntryKind = "declined" // why the API would not answer the last prompt, as a string
)

// An Edit replaces the messages from From up to To, where the API would not take the history as it was.
type Edit struct {
	From     int               `json:"from"`
	To       int               `json:"to"`
	Messages []json.RawMessage `json:"messages"`
	// Why is for a person to read. Of several edits for one reason, only the first has it.
	Why string `json:"why,omitzero"`
}

// Replay applies an entry without saving it.
func (c *Conversation) Replay(entry Entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apply(entry)
}

// Record saves an entry and applies it, even if saving fails.
func (c *Conversation) Record(kind EntryKind, value json.RawMessage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := Entry{Kind: kind, Value: value}
	if err := c.apply(entry); err != nil {
		return err
	}
	if c.Save == nil {
		return nil
	}
	if err := c.Save(entry); err != nil {
		return fmt.Errorf("the conversation cannot be saved: %w", err)
	}
	return nil
}

// Flush calls Sync, if it is set, while no entry is being saved.
func (c *Conversation) Flush() error {
	if c.Sync == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.Sync(); err != nil {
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
		c.Messages = []json.RawMessage{entry.Value}
		c.progress.Open = nil
		c.progress.Tokens = 0
		c.progress.Counted = 0
		c.progress.Summarized = true
	case EntryEdit:
		return c.splice(entry.Value)
	case EntryDeclined:
		c.progress.Declined = true
		if rawjson.Text(entry.Value) == "refusal" {
			c.progress.Refusals++
		}
	case EntryMessage:
		c.progress.Declined = false
		if c.progress.Refusals > 0 && rawjson.Text(entry.Value, "role") == "assistant" {
			c.progress.Refusals = 0
		}
		c.Messages = append(c.Messages, entry.Value)
		c.progress.Open = callsIn(entry.Value)
		c.results = make(map[string]json.RawMessage)
	case EntryResult:
		c.answer(entry.Value)
	case EntryTokens:
		c.progress.Tokens = rawjson.Int(entry.Value)
		c.progress.Counted = len(c.Messages)
	case EntryGrant:
		var grant tool.Grant
		if err := rawjson.Unmarshal(entry.Value, &grant); err != nil {
			return err
		}
		c.grants = append(c.grants, grant)
	default:
		return fmt.Errorf("unknown entry %q", entry.Kind)
	}
	return nil
}

func (c *Conversation) splice(value json.RawMessage) error {
	var edit Edit
	if err := rawjson.Unmarshal(value, &edit); err != nil {
		return err
	}
	if edit.From < 0 || edit.From > edit.To || edit.To > len(c.Messages) {
		return fmt.Errorf("an edit of messages %d to %d, where there are %d", edit.From, edit.To, len(c.Messages))
	}
	c.Messages = slices.Concat(c.Messages[:edit.From], edit.Messages, c.Messages[edit.To:])
	c.progress.Declined = false
	if edit.From < c.progress.Counted {
		c.progress.Tokens = 0
		c.progress.Counted = 0
	}
	return nil
}

// callsIn returns the ids of a message's tool_use blocks.
func callsIn(message json.RawMessage) []string {
	var ids []string
	for block := range rawjson.Items(rawjson.Get(message, "content")) {
		if rawjson.Text(block, "type") == "tool_use" {
			ids = append(ids, rawjson.Text(block, "id"))
		}
	}
	return ids
}

func (c *Conversation) answer(result json.RawMessage) {
	if c.progress.Open == nil {
		return
	}
	c.results[rawjson.Text(result, "tool_use_id")] = result
	if len(c.results) < len(c.progress.Open) {
		return
	}
	content := make([]json.RawMessage, len(c.progress.Open))
	for i, id := range c.progress.Open {
		content[i] = c.results[id]
	}
	c.Messages = append(c.Messages, translate.Message("user", content...))
	c.progress.Open = nil
}

// CloseOpenCalls answers the calls that an earlier run left open. They are never
// run again, since they may have run before it died.
func (c *Conversation) CloseOpenCalls() error {
	return c.AnswerOpenCalls("The bridge stopped before this call was answered, so its outcome is unknown: " +
		"it may or may not have run. Check before repeating it.")
}

// AnswerOpenCalls gives each call that has no result yet an error with this text.
func (c *Conversation) AnswerOpenCalls(text string) error {
	for _, id := range slices.Clone(c.progress.Open) {
		if c.results[id] != nil {
			continue
		}
		result := translate.ToolResult(id, []json.RawMessage{translate.TextBlock(text)}, true)
		if err := c.Record(EntryResult, result); err != nil {
			return err
		}
	}
	return nil
}

// Granted reports whether an [EntryGrant] has given grant.
func (c *Conversation) Granted(grant tool.Grant) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.grants, grant)
}

// AfterSummary is the prompt that follows a summary made in the middle of a task.
const AfterSummary = "Continue."
