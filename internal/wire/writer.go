package wire

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

// copyBelow is the size under which a part is copied next to its neighbours,
// to share a system call. Larger parts are written from where they lie.
const copyBelow = 32 << 10

// maxWrite bounds one write, so that the backlog shrinks while a large part is being read.
const maxWrite = 1 << 20

// A Writer sends messages in order, and never makes the sender wait for a slow
// reader. Messages that arrive together leave in one write.
type Writer struct {
	out io.Writer
	// direct is the socket or pipe beneath out, or nil if there is none.
	direct syscall.RawConn

	mu       sync.Mutex
	progress sync.Cond
	queue    [][]byte
	tail     []byte // small parts that follow queue
	spare    []byte
	backlog  int
	written  int64
	flushing bool
	err      error
}

// NewWriter returns a Writer to out. If that is a [syscall.Conn], it must be in non-blocking mode for [Writer.SendAlone].
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.progress.L = &w.mu
	if conn, ok := out.(syscall.Conn); ok {
		w.direct, _ = conn.SyscallConn() // without it, all goes through out
	}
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

// SendAlone is [Writer.SendMessage] where no other message is about to share the write.
// The sender itself writes what the kernel takes at once, which spares a goroutine and the wait for it.
func (w *Writer) SendAlone(m Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, part := range m.Line() {
		w.add(part)
	}
	if w.direct != nil && w.err == nil && !w.flushing && len(w.queue) == 0 {
		w.writeWithoutWaiting()
	}
	return w.start()
}

// writeWithoutWaiting leaves the rest of the tail, and any error, to flush.
func (w *Writer) writeWithoutWaiting() {
	_ = w.direct.Write(func(fd uintptr) (done bool) {
		if n, err := syscall.Write(int(fd), w.tail); err == nil {
			w.tail = slices.Delete(w.tail, 0, n)
			w.backlog -= n
			w.written += int64(n)
		}
		return true
	})
}

// Write is [Writer.Send] for a caller that reuses data.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tail = append(w.tail, data...)
	w.backlog += len(data)
	return len(data), w.start()
}

func (w *Writer) add(part []byte) {
	w.backlog += len(part)
	if len(part) < copyBelow {
		w.tail = append(w.tail, part...)
		return
	}
	if len(w.tail) > 0 {
		w.queue = append(w.queue, w.tail)
		w.tail = nil
	}
	w.queue = append(w.queue, part)
}

func (w *Writer) start() error {
	if w.err != nil {
		w.discard()
		return w.err
	}
	if !w.flushing && w.backlog > 0 {
		w.flushing = true
		go w.flush()
	}
	return nil
}

func (w *Writer) discard() {
	w.queue = nil
	w.tail = nil
	w.backlog = 0
}

// flush writes a part at a time, so that each is freed, and leaves the backlog, once it has been read.
func (w *Writer) flush() {
	runtime.Gosched() // senders that are ready to run can share the first write
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.backlog > 0 && w.err == nil {
		if len(w.queue) > 0 {
			w.writeQueued()
		} else {
			w.writeTail()
		}
	}
	w.flushing = false
}

func (w *Writer) writeQueued() {
	part := w.queue[0]
	w.queue[0] = nil
	w.queue = w.queue[1:]
	w.write(part)
}

func (w *Writer) writeTail() {
	tail := w.tail
	w.tail = w.spare
	w.spare = nil
	w.write(tail)
	if cap(tail) <= 2*copyBelow {
		w.spare = tail[:0]
	}
}

// write is called with mu held, and releases it while it waits for the reader.
func (w *Writer) write(part []byte) {
	for piece := range slices.Chunk(part, maxWrite) {
		w.mu.Unlock()
		_, err := w.out.Write(piece)
		w.mu.Lock()
		w.backlog -= len(piece)
		w.written += int64(len(piece))
		w.err = err
		w.progress.Broadcast()
		if err != nil {
			return
		}
	}
}

// Backlog returns the number of bytes not yet written.
func (w *Writer) Backlog() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.backlog
}

// Flush blocks until what is queued now has been written, or a write has failed. Later messages do not delay it.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	end := w.written + int64(w.backlog)
	for w.written < end && w.err == nil {
		w.progress.Wait()
	}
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
