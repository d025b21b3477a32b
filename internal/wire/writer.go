package wire

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// copyBelow is the size under which a part is copied next to its neighbours,
// to share a system call. Larger parts are written from where they lie.
const copyBelow = 32 << 10

// A Writer sends messages in order, and never makes the sender wait for a slow
// reader. Messages that arrive together leave in one write.
type Writer struct {
	// Gather has each write wait for the senders that are ready to run. It pays when there are several.
	Gather atomic.Bool

	out     io.Writer
	written atomic.Int64

	mu       sync.Mutex
	progress sync.Cond
	queue    [][]byte
	tail     []byte // small parts that follow queue
	spare    []byte
	backlog  int
	flushing bool
	err      error
}

// NewWriter returns a Writer to out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.progress.L = &w.mu
	return w
}

// Send queues parts as one message; a large part must not change afterwards.
// It returns the error of an earlier write, after which nothing more is sent.
func (w *Writer) Send(parts ...[]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, part := range parts {
		w.add(part)
	}
	return w.start()
}

// Write is [Writer.Send] for a caller that reuses data.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tail, w.backlog = append(w.tail, data...), w.backlog+len(data)
	return len(data), w.start()
}

func (w *Writer) add(part []byte) {
	if w.backlog += len(part); len(part) < copyBelow {
		w.tail = append(w.tail, part...)
	} else {
		w.queue, w.tail = append(w.queue, w.tail, part), nil
	}
}

func (w *Writer) start() error {
	if w.err != nil {
		w.queue, w.tail, w.backlog = nil, nil, 0
		return w.err
	}
	if !w.flushing {
		w.flushing = true
		go w.flush()
	}
	return nil
}

func (w *Writer) flush() {
	if w.Gather.Load() {
		runtime.Gosched()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.backlog > 0 && w.err == nil {
		queue, tail, size := w.queue, w.tail, w.backlog
		w.queue, w.tail, w.spare = nil, w.spare, nil
		w.mu.Unlock()
		err := w.write(append(queue, tail))
		w.mu.Lock()
		w.backlog -= size
		w.err = err
		if cap(tail) <= 2*copyBelow {
			w.spare = tail[:0]
		}
		w.progress.Broadcast()
	}
	w.flushing = false
}

func (w *Writer) write(parts [][]byte) error {
	for _, part := range parts {
		for piece := range slices.Chunk(part, 1<<20) {
			if _, err := w.out.Write(piece); err != nil {
				return err
			}
			w.written.Add(int64(len(piece)))
		}
	}
	return nil
}

// Written returns the number of bytes written so far.
func (w *Writer) Written() int64 { return w.written.Load() }

// Backlog returns the number of bytes not yet written.
func (w *Writer) Backlog() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.backlog
}

// Wait blocks until at most backlog bytes are unwritten, or a write has failed.
func (w *Writer) Wait(backlog int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.backlog > backlog && w.err == nil {
		w.progress.Wait()
	}
	return w.err
}
