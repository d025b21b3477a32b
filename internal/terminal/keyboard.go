package terminal

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// What a terminal in raw mode sends, and what makes it mark a paste.
const (
	escapeByte   = '\x1b'
	pasteBegins  = "\x1b[200~"
	pasteEnds    = "\x1b[201~"
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
)

// A signalKey is a key such as Ctrl-C, which raw mode leaves to us.
type signalKey struct{ signal unix.Signal }

func (k signalKey) Error() string { return k.signal.String() }

var keySignals = map[string]unix.Signal{"\x03": unix.SIGINT, "\x1a": unix.SIGTSTP, "\x1c": unix.SIGQUIT}

var errNoKey = errors.New("no key was pressed")

// A keyboard reads a terminal that is in raw mode. It takes no more than it is asked for.
type keyboard struct {
	fd      int
	pasting bool
}

// awaitRest returns once no key has come for a while, with the text that came until then.
func (k *keyboard) awaitRest(ctx context.Context, rest time.Duration) (string, error) {
	var early strings.Builder
	wait := rest
	for {
		key, err := k.next(ctx, wait)
		switch {
		case errors.Is(err, errNoKey):
			k.pasting = false
			return strings.TrimSpace(early.String()), nil
		case err != nil:
			return "", err
		case key == "\r" || key == "\n":
			early.WriteByte('\n')
			wait = rest
		case isTyped(key):
			early.WriteString(key)
			wait = restMidLine
		}
	}
}

// isTyped reports whether a key is text.
func isTyped(key string) bool { return key == "\t" || key[0] >= ' ' && key != "\x7f" }

// next returns one character or escape sequence, or errNoKey after wait.
func (k *keyboard) next(ctx context.Context, wait time.Duration) (string, error) {
	const withinKey = 50 * time.Millisecond
	var key []byte
	for !isWholeKey(key) {
		b, err := k.readByte(ctx, wait)
		if errors.Is(err, errNoKey) && key != nil {
			break
		}
		if err != nil {
			return "", err
		}
		key = append(key, b)
		wait = withinKey
	}
	if signal, sends := keySignals[string(key)]; sends {
		return "", signalKey{signal}
	}
	if text := string(key); text == pasteBegins || text == pasteEnds {
		k.pasting = text == pasteBegins
	}
	return string(key), nil
}

func isWholeKey(key []byte) bool {
	switch {
	case len(key) == 0 || key[0] != escapeByte:
		return utf8.FullRune(key)
	case len(key) == 1:
		return false
	case key[1] != '[' && key[1] != 'O':
		return true
	}
	return len(key) > 2 && key[len(key)-1] >= '@'
}

// readByte polls, since a read of a terminal cannot be interrupted on every system.
func (k *keyboard) readByte(ctx context.Context, wait time.Duration) (byte, error) {
	deadline := time.Now().Add(wait)
	for ctx.Err() == nil {
		var ready unix.FdSet
		ready.Set(k.fd)
		count, err := unix.Select(k.fd+1, &ready, nil, nil, &unix.Timeval{Usec: 25_000})
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case count > 0:
			var one [1]byte
			if n, _ := unix.Read(k.fd, one[:]); n < 1 {
				return 0, io.EOF
			}
			return one[0], nil
		case time.Now().After(deadline):
			return 0, errNoKey
		}
	}
	return 0, ctx.Err()
}
