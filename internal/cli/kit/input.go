package kit

import (
	"encoding/json"
	"io"
	"os"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// ReadText reads a file, or stdin for "-".
func ReadText(name string) ([]byte, error) {
	data, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, err := safetext.Decode(data)
	if err != nil {
		return nil, tool.Usagef("%s: %w", InputName(name), err)
	}
	return text, nil
}

// InputName is what an error calls a file, or stdin.
func InputName(name string) string {
	if name == "-" {
		return "stdin"
	}
	return name
}

// ReadFile is [ReadText] for any bytes.
func ReadFile(name string) ([]byte, error) {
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

// ReadJSON is [ReadText] for JSON.
func ReadJSON(name string) (json.RawMessage, error) {
	data, err := ReadText(name)
	if err != nil {
		return nil, err
	}
	return CheckJSON(InputName(name), data)
}

// CheckJSON returns data if it is JSON, and else an error that calls it what.
func CheckJSON(what string, data []byte) (json.RawMessage, error) {
	if err := rawjson.Check(data); err != nil {
		return nil, tool.Usagef("%s: %w; give one JSON value", what, err)
	}
	return data, nil
}
