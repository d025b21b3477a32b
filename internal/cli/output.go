package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// printText prints whole lines: exactly into a pipe or a file, escaped on a terminal.
func printText(text string) error {
	if terminal.Is(os.Stdout) {
		text = safetext.Block(text)
	}
	_, err := io.WriteString(&terminal.Stdout, text)
	if err == nil && !strings.HasSuffix(text, "\n") {
		_, err = io.WriteString(&terminal.Stdout, "\n")
	}
	return err
}

// printJSON prints one line, or an indented value on a terminal.
func printJSON(data json.RawMessage) error {
	if terminal.Is(os.Stdout) {
		return printText(string(rawjson.Indent(data)))
	}
	if _, err := terminal.Stdout.Write(data); err != nil {
		return err
	}
	return printText("")
}
