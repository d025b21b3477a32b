package work

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

// An Open question is as others see it.
type Open struct {
	tool.Approval
	ID      string    `json:"id"`
	Profile string    `json:"profile"`
	Project string    `json:"project,omitzero"`
	Expires time.Time `json:"expires"`
}

// A Question is a call's wait for a person. It takes one answer, from wherever that comes first.
type Question struct {
	Open
	// Answered gets an answer from elsewhere.
	Answered <-chan tool.Answer

	table  *Table
	answer chan tool.Answer
	asker  proc.Process
}

// Ask opens a question for a call, under that call's id. It must be closed.
func (p *Piece) Ask(approval tool.Approval, expires time.Time) *Question {
	t := p.table
	q := &Question{table: t, answer: make(chan tool.Answer, 1), asker: proc.Find(p.item.PID)}
	q.Answered = q.answer
	p.Enter(Asking)
	t.mu.Lock()
	defer t.mu.Unlock()
	if p.item.ID == "" {
		p.item.ID = newID()
	}
	approval.Question = p.item.ID
	q.Open = Open{Approval: approval, ID: p.item.ID, Profile: approval.Profile, Project: p.item.Project, Expires: expires}
	if t.questions == nil {
		t.questions = make(map[string]*Question)
	}
	t.questions[q.ID] = q
	return q
}

// Close ends the question. It reports false if that has had an answer from elsewhere, which then counts.
func (q *Question) Close() (wasOpen bool) {
	q.table.mu.Lock()
	defer q.table.mu.Unlock()
	wasOpen = q.table.questions[q.ID] == q
	delete(q.table.questions, q.ID)
	return wasOpen
}

// Questions returns those that are open, the most urgent first.
func (t *Table) Questions() []Open {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := []Open{}
	for q := range maps.Values(t.questions) {
		open = append(open, q.Open)
	}
	slices.SortFunc(open, func(a, b Open) int { return a.Expires.Compare(b.Expires) })
	return open
}

// Answer gives a question the answer of a process, and returns what was asked.
func (t *Table) Answer(id string, answer tool.Answer, by proc.Process) (Open, error) {
	lineage := by.Lineage()
	if lineage == nil || by.Marked() || slices.Contains(lineage, proc.Own()) {
		return Open{}, tool.Usagef("a process that a server or a hook has started, or that the daemon cannot see, " +
			"may not answer; do it from a terminal of your own")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.questions[id]
	switch {
	case q == nil || time.Now().After(q.Expires):
		return Open{}, tool.Usagef("no open question has the id %q: it was answered, has expired, or its caller has gone; "+
			"`mcpbridge approvals` lists the others", id)
	case slices.Contains(lineage, q.asker):
		return Open{}, tool.Usagef("a process that the asking client has started may not answer; do it from another terminal")
	}
	delete(t.questions, id)
	q.answer <- answer
	return q.Open, nil
}

// EndQuestions says no to those that are open, as the daemon is stopping.
func (t *Table) EndQuestions() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p := range t.pieces {
		if t.questions[p.item.ID] != nil {
			p.cancel(errors.New("mcpbridge is stopping"))
		}
	}
}
