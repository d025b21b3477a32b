package builtin

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// memoryResults keeps the latest results that have no other home.
type memoryResults struct {
	mu    sync.Mutex
	texts map[string]string
	order []string // the oldest first
	size  int
}

func (m *memoryResults) put(id, text string) {
	const capacity = 256 << 20
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.texts == nil {
		m.texts = make(map[string]string)
	}
	m.texts[id] = text
	m.order = append(m.order, id)
	m.size += len(text)
	for m.size > capacity && len(m.order) > 1 {
		oldest := m.order[0]
		m.order = m.order[1:]
		m.size -= len(m.texts[oldest])
		delete(m.texts, oldest)
	}
}

func (m *memoryResults) forget(ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		m.size -= len(m.texts[id])
		delete(m.texts, id)
	}
	m.order = slices.DeleteFunc(m.order, func(id string) bool { return m.texts[id] == "" })
}

func (m *memoryResults) open(id string) (io.ReadSeekCloser, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text, kept := m.texts[id]
	return memoryResult{strings.NewReader(text)}, kept
}

type memoryResult struct{ *strings.Reader }

func (memoryResult) Close() error { return nil }
