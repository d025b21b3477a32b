package kit

import (
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// DecodeTools returns the tools in a daemon's result.
func DecodeTools(result []byte) (tools []control.ToolInfo) {
	_ = rawjson.Unmarshal(rawjson.Get(result, "tools"), &tools) // the daemon wrote it from this type
	return tools
}

// Access says in a few words what a tool may do.
func Access(tool control.ToolInfo) string {
	text := "may write"
	if tool.Asks {
		text = "asks first"
	} else if tool.ReadOnly {
		text = "read-only"
	}
	if tool.Deferred {
		text += ", deferred"
	}
	return text
}

// PrintTools prints a row for each tool.
func PrintTools(tools []control.ToolInfo) error {
	defer WarnOfInvisible(tools...)
	rows := [][]string{{"TOOL", "ACCESS", "DESCRIPTION"}}
	for _, tool := range tools {
		rows = append(rows, []string{tool.Name, Access(tool), tool.Summary})
	}
	return PrintTable(rows)
}

// WarnOfInvisible names the tools whose servers wrote in invisible characters.
func WarnOfInvisible(tools ...control.ToolInfo) {
	for _, tool := range tools {
		if tool.Invisible != "" {
			Hint("%s has invisible characters, which Claude does not get. They spell %.200q.", tool.Name, tool.Invisible)
		}
	}
}
