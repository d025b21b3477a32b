package tool

import "encoding/json"

// An Event is news of a request in progress.
type Event struct {
	Type EventType `json:"type"`
	Text string    `json:"text,omitzero"`
	// ID is the tool_use's, or in a start event the conversation's.
	ID string `json:"id,omitzero"`
	// Parent is the ID of the script that made the call, if one did.
	Parent string          `json:"parent,omitzero"`
	Tool   string          `json:"tool,omitzero"`
	Input  json.RawMessage `json:"input,omitzero"`
	// Content is a result's blocks, as the model gets them.
	Content json.RawMessage `json:"content,omitzero"`
	IsError bool            `json:"is_error,omitzero"`
	Millis  float64         `json:"ms,omitzero"`
}

// An EventType says what has happened.
type EventType string

// The types of event.
const (
	EventStart    EventType = "start"    // of a run
	EventText     EventType = "text"     // a piece of the model's answer
	EventThinking EventType = "thinking" // a piece of its thinking
	EventTurn     EventType = "turn"     // the model's turn is whole, and will not start again; Text is its stop reason
	EventCall     EventType = "call"     // a call was let through
	EventProgress EventType = "progress" // of a call
	EventResult   EventType = "result"   // a call has ended
	EventRetry    EventType = "retry"    // the turn's text starts again
	EventCompact  EventType = "compact"  // the conversation is being summarized
	EventNotice   EventType = "notice"   // something that the person should know
)

// The types of event that only a [Caller] with Activity gets.
const (
	EventWait     EventType = "wait"     // the model has been asked
	EventThink    EventType = "think"    // it has begun to think
	EventWrite    EventType = "write"    // it has begun to write a call to Tool
	EventStarting EventType = "starting" // the request waits for the server named in Text to start
	EventStarted  EventType = "started"  // that wait is over, for better or worse
)

// EventTrace is for a [Caller] with Trace. Its Text is an MCP message of a call, or a line of that server's stderr.
const EventTrace EventType = "trace"
