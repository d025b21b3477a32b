package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/preview"
)

// An answerLine is the line on which an answer is typed. The terminal's own editing
// would cut a long answer short, and erase only half of a wide character.
type answerLine struct {
	tty     *os.File
	columns int
	prompt  string
	early   string // what was typed before the question
	text    []byte
}

// read returns the line at Enter. The line breaks of a paste are part of it.
func (l *answerLine) read(ctx context.Context, keys *keyboard) (string, error) {
	l.print(Paint(l.tty, Bold, l.prompt))
	for {
		key, err := keys.next(ctx, time.Hour)
		if errors.Is(err, errNoKey) {
			continue
		}
		if err != nil {
			return "", err
		}
		enter := key == "\r" || key == "\n"
		switch {
		case enter && keys.pasting:
			l.add("\n")
		case enter:
			l.print("\r\n")
			return strings.TrimSpace(strings.ToValidUTF8(string(l.text), "\ufffd")), nil
		case key == "\x04" && len(l.text) == 0: // Ctrl-D
			return "", io.EOF
		default:
			l.edit(key)
		}
	}
}

func (l *answerLine) edit(key string) {
	switch key {
	case "\x7f", "\b":
		_, size := utf8.DecodeLastRune(l.text)
		l.cut(len(l.text) - size)
	case "\x15": // Ctrl-U
		l.cut(0)
	case "\x17": // Ctrl-W
		words := strings.TrimRightFunc(string(l.text), unicode.IsSpace)
		l.cut(strings.LastIndexAny(words, " \n") + 1)
	case "\x1b[A", "\x1bOA": // Up
		l.add(l.early)
		l.early = ""
	default:
		if isTyped(key) {
			l.add(key)
		}
	}
}

func (l *answerLine) add(text string) {
	l.text = append(l.text, text...)
	l.print(preview.Spell(text))
}

// cut erases the text from that byte on.
func (l *answerLine) cut(from int) {
	shown := l.prompt + preview.Spell(string(l.text))
	gone := preview.Spell(string(l.text[from:]))
	l.text = l.text[:from]
	if preview.Width(shown) < l.columns {
		l.print(strings.Repeat("\b \b", preview.Width(gone)))
		return
	}
	// A backspace does not cross rows, so the line is drawn again.
	l.print("\r" + strings.Repeat("\x1b[A", l.wraps(shown)) + "\x1b[J")
	l.print(Paint(l.tty, Bold, l.prompt) + preview.Spell(string(l.text)))
}

// wraps returns how often the terminal goes to a new row for text.
func (l *answerLine) wraps(text string) int {
	count, column := 0, 0
	for _, r := range text {
		width := preview.Width(string(r))
		column += width
		if column > l.columns {
			count++
			column = width
		}
	}
	return count
}

func (l *answerLine) print(text string) { _, _ = fmt.Fprint(l.tty, text) }
