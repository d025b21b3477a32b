package mcpclient

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A queue admits calls to one copy of a stdio server first come, first
// served: read-only ones together, any other alone. Most such servers were
// written for one client. A write that was given up may still be running, so
// later writes wait for its end while reads go on.
type queue struct {
	mu        sync.Mutex
	running   []*ticket // the oldest first
	abandoned int       // writes that have no caller any more, and may still be running
	givenUp   string    // the tool of the latest of those
	quiet     bool      // its process is ending, so those who wait for it get no notice
	waiting   list.List
	moved     time.Time // when a running call last ended or made progress while others waited
}

// A ticket is a place in a queue.
type ticket struct {
	server, tool string
	alone        bool
	// afterWrites makes it wait for the writes that were given up.
	afterWrites bool

	admitted chan struct{}
	held     chan string // is sent the tool of such a write
}

// enter returns once t may run. It must then leave, or be abandoned.
func (q *queue) enter(ctx context.Context, t *ticket, limit *session.TimeLimit, held func(by string)) error {
	q.mu.Lock()
	if q.waiting.Len() == 0 && !q.holdsBack(t) && q.fits(t) {
		q.admit(t)
		q.mu.Unlock()
		return nil
	}
	t.admitted = make(chan struct{})
	t.held = make(chan string, 1)
	place := q.waiting.PushBack(t)
	q.advance()
	q.mu.Unlock()

	err := q.wait(ctx, t, limit, held)
	if err != nil {
		q.withdraw(t, place)
	}
	return err
}

func (q *queue) wait(ctx context.Context, t *ticket, limit *session.TimeLimit, held func(by string)) error {
	since := time.Now()
	timer := time.NewTimer(limit.Left(since))
	defer timer.Stop()
	for heldBy := t.held; ; {
		select {
		case <-t.admitted:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case tool := <-heldBy:
			heldBy = nil // once is enough
			held(tool)
		case <-timer.C:
			left, behind := q.timeLeft(t, limit, since)
			if left <= 0 {
				return fmt.Errorf("%w in the queue behind %s", limit.Exceeded(), behind)
			}
			timer.Reset(left)
		}
	}
}

// timeLeft counts from the queue's last move, since a call that waits its turn is not stuck.
func (q *queue) timeLeft(t *ticket, limit *session.TimeLimit, since time.Time) (left time.Duration, behind string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.holdsBack(t) { // which has a time limit of its own
		return time.Until(limit.Deadline), givenUpWrite(q.givenUp, t.server)
	}
	if q.moved.After(since) {
		since = q.moved
	}
	const remedy = `try again, or set "parallel": true if the server can take that`
	behind = "other calls"
	if len(q.running) > 0 {
		behind = "a call to " + q.running[0].tool
	}
	return limit.Left(since), behind + "; " + remedy
}

func givenUpWrite(tool, server string) string {
	skip := advice.Pick("`mcpbridge restart "+server+"`", "restarting the server")
	return fmt.Sprintf("a call to %s that was given up and may still be running; %s ends that wait", tool, skip)
}

func (q *queue) withdraw(t *ticket, place *list.Element) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-t.admitted:
		q.remove(t)
	default:
		q.waiting.Remove(place)
	}
	q.advance()
}

func (q *queue) holdsBack(t *ticket) bool { return t.afterWrites && q.abandoned > 0 }

func (q *queue) fits(t *ticket) bool { return len(q.running) == 0 || !t.alone && !q.running[0].alone }

func (q *queue) admit(t *ticket) { q.running = append(q.running, t) }

func (q *queue) remove(t *ticket) {
	q.running = slices.DeleteFunc(q.running, func(other *ticket) bool { return other == t })
}

// advance admits those whose turn it is.
func (q *queue) advance() {
	for place := q.waiting.Front(); place != nil; {
		t, next := place.Value.(*ticket), place.Next()
		switch {
		case q.holdsBack(t) && q.quiet:
		case q.holdsBack(t):
			select {
			case t.held <- q.givenUp:
			default:
			}
		case q.fits(t):
			q.waiting.Remove(place)
			q.admit(t)
			close(t.admitted)
		default:
			return
		}
		place = next
	}
}

// change applies a step that counts as a move of the queue.
func (q *queue) change(step func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	step()
	if q.waiting.Len() > 0 {
		q.moved = time.Now()
		q.advance()
	}
}

func (q *queue) progressed() { q.change(func() {}) }

func (q *queue) leave(t *ticket) { q.change(func() { q.remove(t) }) }

// abandon is leave for a write that may still be running, until over is called.
// If it was not given up then its process is ending, which is not worth a notice.
func (q *queue) abandon(t *ticket, givenUp bool) (over func()) {
	q.change(func() {
		q.remove(t)
		q.abandoned++
		q.givenUp = t.tool
		q.quiet = !givenUp
	})
	return func() {
		q.change(func() { q.abandoned-- })
	}
}

// awaitWrites returns when the writes that are running or waiting now have ended, or when ctx does.
func (q *queue) awaitWrites(ctx context.Context) {
	const forever = 1000 * time.Hour
	limit := &session.TimeLimit{Patience: forever, Deadline: time.Now().Add(forever)}
	t := &ticket{afterWrites: true}
	if q.enter(ctx, t, limit, func(string) {}) == nil {
		q.leave(t)
	}
}
