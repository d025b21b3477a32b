package terminal

import (
	"os"
	"sync/atomic"
)

// Stdout is [os.Stdout], but remembers a write that failed, since not every writer can return that error.
var Stdout output

type output struct{ lost atomic.Pointer[error] }

func (o *output) Write(data []byte) (int, error) {
	n, err := os.Stdout.Write(data)
	if err != nil {
		o.lost.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Err returns the error of the first write that failed.
func (o *output) Err() error {
	if lost := o.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}

// write prints on stdout or stderr.
func write(to *os.File, text string) {
	if to == os.Stdout {
		_, _ = Stdout.Write([]byte(text))
	} else {
		_, _ = to.WriteString(text)
	}
}
