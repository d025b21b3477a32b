package standin

import (
	"encoding/json"
	"sync"
	"sync/atomic"
)

// memory is what the test and earlier answers change about the rules for later requests.
type memory struct {
	connector atomic.Bool // see [Server.AllowConnector]
	spent     sync.Map    // one-time tokens
	thinking  sync.Map    // by signature, the text of thinking that the stand-in sent but did not sign
	ids       sync.Map    // the ids of calls in recorded streams
}

func (m *memory) spend(tokens []string) {
	for _, token := range tokens {
		m.spent.Store(token, true)
	}
}

func (m *memory) isSpent(token string) bool {
	_, spent := m.spent.Load(token)
	return spent
}

func (m *memory) keepThinking(block json.RawMessage) {
	if textAt(block, "type") == "thinking" {
		m.thinking.Store(textAt(block, "signature"), textAt(block, "thinking"))
	}
}

// sent reports whether a thinking block is one that was kept, unchanged.
func (m *memory) sent(part Part) bool {
	text, known := m.thinking.Load(part.Signature)
	return known && text == part.Thinking
}

func (m *memory) keepIDs(block json.RawMessage) {
	for _, field := range []string{"id", "tool_use_id"} {
		if id := textAt(block, field); id != "" {
			m.ids.Store(id, true)
		}
	}
}

func (m *memory) isRecorded(id string) bool {
	_, known := m.ids.Load(id)
	return known
}
