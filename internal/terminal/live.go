package terminal

import (
	"os"
	"strings"
)

const (
	eraseRow = "\r\x1b[K"
	rowUp    = "\x1b[A"
	// With wrapping off, a row takes one line even if the terminal finds it wider than we do.
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

// liveRows are the last rows of a terminal, which are still to be replaced. The cursor is in the last of them.
type liveRows struct {
	file *os.File
	rows []string
}

// draw replaces the rows, in one write: first with final ones, which stay, and then with new live ones.
func (l *liveRows) draw(file *os.File, final, rows []string) {
	if file != l.file {
		l.erase()
	}
	kept := 0
	for len(final) == 0 && kept < min(len(l.rows), len(rows))-1 && l.rows[kept] == rows[kept] {
		kept++
	}
	var out strings.Builder
	if stale := len(l.rows) - kept; stale > 0 {
		out.WriteString(eraseRow + strings.Repeat(rowUp+eraseRow, stale-1))
	}
	for _, row := range final {
		out.WriteString(row + "\n")
	}
	if len(rows) > 0 {
		out.WriteString(wrapOff + strings.Join(rows[kept:], "\n") + wrapOn)
	}
	write(file, out.String())
	l.file = file
	l.rows = rows
}

func (l *liveRows) erase() {
	if len(l.rows) > 0 {
		l.draw(l.file, nil, nil)
	}
}
