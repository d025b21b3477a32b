// Package work is the daemon's table of what is in flight: runs, calls, and the questions that calls wait on.
//
// [Table.Begin] enters a piece of work, and [Table.Ask] a question. Others can then list, cancel and answer them.
package work

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A State is what a piece of work is doing.
type State string

// The states. A call that is Running holds its place in its server's queue, and a script its slot.
const (
	Checking State = "checking"
	Asking   State = "asking"
	Queued   State = "queued"
	Running  State = "running"
)

// An Item describes a piece of work.
type Item struct {
	ID string `json:"id"`
	// Tool is "" for a run, and Run is the id of the run that a call is part of.
	Tool string `json:"tool,omitzero"`
	Run  string `json:"run,omitzero"`
	// Since is when it entered its State.
	State   State     `json:"state"`
	Since   time.Time `json:"since"`
	Via     string    `json:"via"`
	Profile string    `json:"profile,omitzero"`
	Project string    `json:"project,omitzero"`
	PID     int       `json:"pid,omitzero"`
}

// A Table is safe for concurrent use. The zero value is empty.
type Table struct {
	mu        sync.Mutex
	pieces    map[*Piece]bool
	questions map[string]*Question
}

// A Piece is work in a [Table].
type Piece struct {
	table  *Table
	cancel context.CancelCauseFunc
	item   Item // guarded by the table's mu; a call gets its ID when that is first needed
}

// Begin enters c's call of the named tool, or its run if that is "". The context ends if the work is cancelled.
func (t *Table) Begin(ctx context.Context, c *tool.Caller, name string) (context.Context, *Piece) {
	p := &Piece{table: t}
	p.item = Item{Tool: name, Run: c.Run, State: Checking, Since: time.Now(), Via: c.Via, Profile: c.Profile, PID: c.PID}
	if name == "" {
		p.item.ID, p.item.Run, p.item.State = c.Run, "", Running
	}
	if c.Environment != nil {
		p.item.Project = c.Environment.Project
	}
	ctx, p.cancel = context.WithCancelCause(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pieces == nil {
		t.pieces = make(map[*Piece]bool)
	}
	t.pieces[p] = true
	return ctx, p
}

// Enter says what the work does from now on.
func (p *Piece) Enter(state State) {
	now := time.Now()
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	p.item.State, p.item.Since = state, now
}

// End takes the work out of its table, and ends its context.
func (p *Piece) End() {
	p.cancel(nil)
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	delete(p.table.pieces, p)
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Items returns the work in flight, what has been longest in its state first.
func (t *Table) Items() []Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	items := []Item{}
	for p := range t.pieces {
		p.item.ID = cmp.Or(p.item.ID, newID())
		items = append(items, p.item)
	}
	slices.SortFunc(items, func(a, b Item) int { return a.Since.Compare(b.Since) })
	return items
}

var errCancelled = errors.New("the user cancelled it with `mcpbridge cancel`")

// Cancel ends a piece of work.
func (t *Table) Cancel(id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p := range t.pieces {
		if p.item.ID == id && id != "" {
			p.cancel(errCancelled)
			return nil
		}
	}
	return tool.Usagef("no work in flight has the id %q; it may have ended, and `mcpbridge status` lists the rest", id)
}
