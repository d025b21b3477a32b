package kit

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// PrintText prints whole lines: exactly into a pipe or a file, escaped on a terminal.
func PrintText(text string) error {
	if terminal.Is(os.Stdout) {
		text = safetext.Block(text)
	}
	_, err := io.WriteString(&terminal.Stdout, text)
	if err == nil && !strings.HasSuffix(text, "\n") {
		_, err = io.WriteString(&terminal.Stdout, "\n")
	}
	return err
}

// PrintJSON prints one line, or an indented value on a terminal.
func PrintJSON(data json.RawMessage) error {
	if terminal.Is(os.Stdout) {
		return PrintText(string(rawjson.Indent(data)))
	}
	if _, err := terminal.Stdout.Write(data); err != nil {
		return err
	}
	return PrintText("")
}

// Hint prints a line on stderr.
func Hint(format string, args ...any) {
	fmt.Fprintln(os.Stderr, safetext.Block(fmt.Sprintf(format, args...)))
}
