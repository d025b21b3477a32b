package terminal

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// ReadHidden returns a line that is typed without being shown, or else at most limit bytes of what is piped in.
func ReadHidden(prompt string, limit int) ([]byte, error) {
	if !Is(os.Stdin) {
		return io.ReadAll(io.LimitReader(os.Stdin, int64(limit)))
	}
	// In raw mode Ctrl-C is a key, so the terminal is always put back.
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword(prompt)
	if errors.Is(err, io.EOF) {
		fmt.Fprint(os.Stderr, "\r\n")
		return nil, errors.New("nothing was entered")
	}
	return []byte(line), err
}
