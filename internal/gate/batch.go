package gate

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// mostOverlapping bounds the calls of one batch that run at once.
const mostOverlapping = 128

// A Batch runs the calls of one turn as they come. Neighbouring read-only calls
// overlap; any other waits for those before it and holds back those after.
// Until the batch is committed, only read-only calls that need no approval start.
//
// Add, Commit and Wait are for one goroutine.
type Batch struct {
	gate    *Gate
	session *Session
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// starting ends when no further call may start.
	starting context.Context
	halt     context.CancelCauseFunc

	overlapping errgroup.Group
	committed   chan struct{}
	beforeWrite func()        // set by the commit
	started     chan struct{} // closed when the latest call lets the next one start
}

// NewBatch returns an empty Batch, which must be committed or voided, and then waited for.
func (g *Gate) NewBatch(ctx context.Context, session *Session) *Batch {
	b := &Batch{gate: g, session: session, committed: make(chan struct{})}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	b.starting, b.halt = context.WithCancelCause(context.Background())
	b.overlapping.SetLimit(mostOverlapping)
	return b
}

// Add queues a call, and does not wait. done is called when it has ended, before
// any call that waits for it starts. It must not panic.
func (b *Batch) Add(request Request, done func(CallResult)) {
	before := b.started
	started := make(chan struct{})
	b.started = started
	go func() {
		defer close(started)
		if before != nil {
			<-before
		}
		b.start(request, done)
	}()
}

// RunOnly runs the one call of a batch that is committed or voided, in place of [Batch.Add].
// It needs no order, and so no goroutine, whose stack would have to grow.
func (b *Batch) RunOnly(request Request) CallResult {
	return b.run(b.gate.prepare(b.ctx, b.session, request))
}

// start returns when the next call may be started.
func (b *Batch) start(request Request, done func(CallResult)) {
	k := b.gate.prepare(b.ctx, b.session, request)
	if k.err == nil && !k.tool.Reads && !k.tool.owner.Parallel {
		_ = b.overlapping.Wait()
		done(b.run(k))
		return
	}
	b.overlapping.Go(func() error {
		done(b.run(k))
		return nil
	})
}

func (b *Batch) run(k *call) CallResult {
	if k.err != nil || !k.tool.Reads || k.needsApproval() {
		select {
		case <-b.committed:
			b.beforeWrite()
		case <-b.ctx.Done():
		}
	}
	if cause := context.Cause(b.ctx); cause != nil {
		k.err = cause
		k.voided = true
	} else if reason := context.Cause(b.starting); reason != nil && k.err == nil {
		k.err = reason
		k.voided = true
	}
	k.starting = b.starting
	return k.run(b.ctx)
}

// Commit lets every call run.
func (b *Batch) Commit() { b.CommitWith(func() {}) }

// CommitWith is Commit with a step that runs once, before any call that needs the commit.
// The step may void the batch. A batch whose calls could all start early never takes it.
func (b *Batch) CommitWith(beforeWrite func()) {
	b.beforeWrite = sync.OnceFunc(beforeWrite)
	close(b.committed)
}

// Void stops the calls that have started, and keeps the others from starting.
func (b *Batch) Void(reason error) { b.cancel(reason) }

// Halt keeps the calls that have not started from starting, withdraws their questions, and lets the others finish.
func (b *Batch) Halt(reason error) { b.halt(reason) }

// Wait returns when every call has ended.
func (b *Batch) Wait() {
	if b.started != nil {
		<-b.started
	}
	_ = b.overlapping.Wait()
	b.cancel(nil)
}
