package cli

import (
	"encoding/json"
	"io"
	"os"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// readText reads a file, or stdin for "-".
func readText(name string) ([]byte, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	text, err := safetext.Decode(data)
	if err != nil {
		return nil, tool.Usagef("%s: %w", inputName(name), err)
	}
	return text, nil
}

func inputName(name string) string {
	if name == "-" {
		return "stdin"
	}
	return name
}

// readFile is readText for any bytes.
func readFile(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, tool.Usagef("%w", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, wire.MaxMessage+1))
	if err == nil && len(data) > wire.MaxMessage {
		return nil, tool.Usagef("%s is over the limit of %d bytes", file.Name(), wire.MaxMessage)
	}
	if err != nil {
		return nil, tool.Usagef("%s: %w", file.Name(), err)
	}
	return data, nil
}

func readJSON(name string) (json.RawMessage, error) {
	data, err := readText(name)
	if err != nil {
		return nil, err
	}
	return checkJSON(inputName(name), data)
}

func checkJSON(what string, data []byte) (json.RawMessage, error) {
	if err := rawjson.Check(data); err != nil {
		return nil, tool.Usagef("%s: %w; give one JSON value", what, err)
	}
	return data, nil
}
