package rpc

import "sync/atomic"

// workers runs each job on a goroutine of its own, and keeps a few of those for
// the next jobs. A new one spends a fifth of a small call on growing its stack.
type workers struct {
	closed <-chan struct{} // ends the idle ones
	next   chan func()
	idle   atomic.Int32
}

func newWorkers(closed <-chan struct{}) *workers {
	return &workers{closed: closed, next: make(chan func())}
}

// run never waits for another job.
func (w *workers) run(job func()) {
	select {
	case w.next <- job:
	default:
		go w.work(job)
	}
}

func (w *workers) work(job func()) {
	for ; job != nil; job = w.awaitJob() {
		job()
	}
}

// awaitJob returns nil if the goroutine is not needed any more.
func (w *workers) awaitJob() func() {
	defer w.idle.Add(-1)
	if w.idle.Add(1) > firstWindow {
		return nil
	}
	select {
	case job := <-w.next:
		return job
	case <-w.closed:
		return nil
	}
}
