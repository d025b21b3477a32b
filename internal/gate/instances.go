package gate

import (
	"errors"
	"maps"
	"sync"
)

// Instances remembers which process or session of each server a model has been
// working with. Earlier calls may have set something up there, such as a
// current database, so a write to another one is refused until the model knows.
type Instances struct {
	save func(server, instance string)

	mu    sync.Mutex
	known map[string]string // by server
	told  map[string]string // what the results of this turn say
}

// NewInstances goes on from what is known. save, if not nil, is told of each change.
func NewInstances(known map[string]string, save func(server, instance string)) *Instances {
	m := &Instances{save: save, known: make(map[string]string), told: make(map[string]string)}
	maps.Copy(m.known, known)
	return m
}

var errRestarted = errors.New("it was restarted or replaced after this conversation last used it, so whatever " +
	"earlier calls set up in it (a session, a selection, an open page) is gone. Set that up again if this call " +
	"relies on it, then repeat the call")

func (m *Instances) admit(server, instance string, anyWillDo bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch known := m.known[server]; {
	case instance == "" || instance == known:
	case known == "":
		m.set(server, instance)
	case !anyWillDo:
		m.told[server] = instance
		return errRestarted
	}
	return nil
}

// tell notes that a result of this turn says that the server's state is gone.
func (m *Instances) tell(server, instance string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.told[server] = instance
}

// isTold reports whether the model is taken to know, once this turn ends, that the server's state is gone.
func (m *Instances) isTold(server string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, told := m.told[server]
	return told
}

// EndTurn says that the model will see the results so far before it makes another call.
func (m *Instances) EndTurn() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for server, instance := range m.told {
		m.set(server, instance)
	}
	clear(m.told)
}

// Known returns the instance of a server that the model knows of, or "".
func (m *Instances) Known(server string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known[server]
}

func (m *Instances) set(server, instance string) {
	m.known[server] = instance
	if m.save != nil {
		m.save(server, instance)
	}
}
