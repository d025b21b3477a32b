package standin

import (
	"bytes"
	"regexp"
	"slices"
)

var callID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// A ledger follows the calls of a history to their results.
type ledger struct {
	memory  *memory
	seen    map[string]bool
	running map[string]bool // async calls, which get a second result
	made    []string        // the client calls of the assistant turn being read
	due     []string        // those that the user turn being read must still answer
	server  []string        // server calls with no result yet
}

// checkCalls pairs calls with results. Neighbouring messages of one role count as one turn.
func (r *Request) checkCalls() *Refusal {
	calls := ledger{memory: r.memory, seen: make(map[string]bool), running: make(map[string]bool)}
	for i, message := range r.Messages {
		for j, part := range message.Content {
			if problem := calls.enter(message.Role, part); problem != "" {
				return invalid("messages.%d.content.%d: %s", i, j, problem)
			}
		}
		if r.roleAt(i+1) == message.Role {
			continue
		}
		if len(calls.due) > 0 {
			return invalid("messages.%d: tool_use ids were found without tool_result blocks: %v", i, calls.due)
		}
		calls.due, calls.made = calls.made, nil
	}
	if len(calls.due) > 0 {
		return invalid("messages: the conversation must end with a user message, which answers %v", calls.due)
	}
	return nil
}

// enter returns "", or why the block cannot come next.
func (l *ledger) enter(role string, part Part) string {
	switch {
	case part.Type == "tool_result":
		return l.answer(role, part)
	case len(l.due) > 0:
		return "tool_result blocks must come first"
	case part.Type == "tool_use" || part.isServerCall():
		return l.open(part)
	case part.isServerResult():
		at := slices.Index(l.server, part.ToolUseID)
		if at >= 0 {
			l.server = slices.Delete(l.server, at, at+1)
		} else if !l.memory.isRecorded(part.ToolUseID) {
			return "unexpected tool_use_id " + part.ToolUseID + " in " + part.Type
		}
	case part.Type == "fallback" && len(l.made) > 0:
		return "a tool_use before a fallback block is void, and must not be sent back"
	case role == "user" && part.Type == "text" && len(l.server) > 0:
		return "the server_tool_use " + l.server[0] + " was found without a corresponding result block"
	}
	return ""
}

func (l *ledger) open(call Part) string {
	repeated := l.seen[call.ID] && !l.memory.isRecorded(call.ID)
	if repeated || !callID.MatchString(call.ID) || !bytes.HasPrefix(call.Input, []byte("{")) {
		return "a tool_use needs a unique id and an object as input"
	}
	l.seen[call.ID] = true
	if call.isServerCall() {
		l.server = append(l.server, call.ID)
	} else {
		l.made = append(l.made, call.ID)
	}
	return ""
}

func (l *ledger) answer(role string, result Part) string {
	at := slices.Index(l.due, result.ToolUseID)
	if role != "user" || at < 0 && !l.running[result.ToolUseID] {
		return "unexpected tool_use_id " + result.ToolUseID
	}
	if at >= 0 {
		l.due = slices.Delete(l.due, at, at+1)
	}
	l.running[result.ToolUseID] = result.Status == "running"
	return ""
}
