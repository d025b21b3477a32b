package stamp

import (
	"runtime"
	"sync/atomic"
)

// A Look is a question to the disk, whose answer is shared by those who ask at about the same time.
// No one waits for another's look, which may hang. The zero value is ready to use.
type Look[T any] struct {
	begun  atomic.Uint64
	latest atomic.Pointer[answer[T]]
}

type answer[T any] struct {
	number uint64 // of its look, in the order in which they began
	value  T
	shared atomic.Bool
}

// Take returns the result of a look that began after Take was called, and so misses no earlier edit.
func (l *Look[T]) Take(look func() T) T {
	before := l.begun.Load()
	if l.mayHaveCompany() {
		runtime.Gosched() // those that are ready to run come this far too
	}
	if latest := l.latest.Load(); latest != nil && latest.number > before {
		latest.shared.Store(true)
		return latest.value
	}
	own := &answer[T]{number: l.begun.Add(1)}
	own.value = look()
	l.latest.Store(own)
	return own.value
}

// mayHaveCompany holds while answers are being shared, and now and then to find out. To yield only slows a lone caller.
func (l *Look[T]) mayHaveCompany() bool {
	const tryEvery = 16
	latest := l.latest.Load()
	return latest != nil && (latest.shared.Load() || latest.number%tryEvery == 0)
}
