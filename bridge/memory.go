package bridge

import (
	"strings"
	"sync"
)

// memoryResults keeps the latest results that have no other home.
type memoryResults struct {
	mu    sync.Mutex
	texts map[string]string
	order []string
	size  int
}

func (m *memoryResults) put(id, text string) {
	const capacity = 256 << 20
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.texts == nil {
		m.texts = make(map[string]string)
	}
	m.texts[id], m.order, m.size = text, append(m.order, id), m.size+len(text)
	for ; m.size > capacity && len(m.order) > 1; m.order = m.order[1:] {
		m.size -= len(m.texts[m.order[0]])
		delete(m.texts, m.order[0])
	}
}

func (m *memoryResults) get(id string) (string, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text, ok := m.texts[id]
	return text, ok
}

type memoryResult struct{ *strings.Reader }

func (memoryResult) Close() error { return nil }
