package control

import "time"

// workers runs each task on a goroutine of its own, and reuses goroutines whose
// stacks have already grown to the depth of a call. Growing one costs more than
// the rest of a small call.
type workers chan func()

func (w workers) do(task func()) {
	select {
	case w <- task:
	default:
		go w.work(task)
	}
}

func (w workers) work(task func()) {
	const linger = time.Second
	idle := time.NewTicker(linger)
	defer idle.Stop()
	for used := false; ; {
		if task != nil {
			task()
			task, used = nil, true
		}
		select {
		case task = <-w:
		case <-idle.C:
			if !used {
				return
			}
			used = false
		}
	}
}
