package terminal

import (
	"cmp"
	"os"

	"golang.org/x/term"
)

// Is reports whether file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Width returns the columns of a terminal, or 0 for another file.
func Width(file *os.File) int {
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// A Style is a colour or a weight.
type Style string

// The styles in use.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

func decorated(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && Is(file)
}

// Paint styles text if file is a terminal that wants colour.
func Paint(file *os.File, style Style, text string) string {
	if !decorated(file) {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// screenSize returns a terminal's columns and rows, or the usual ones if it does not tell.
func screenSize(file *os.File) (width, height int) {
	width, height, _ = term.GetSize(int(file.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}

// Clear empties the screen, if stdout is a terminal that can do that.
func Clear() {
	if Is(os.Stdout) && os.Getenv("TERM") != "dumb" {
		_, _ = os.Stdout.WriteString("\x1b[H\x1b[2J")
	}
}
