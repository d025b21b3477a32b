// Package chat has the commands that talk to Claude, and those that show what it has said and cost.
package chat

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
)

// An app has this package's commands as its methods.
type app struct{ *kit.App }

// Commands returns them in the order of the help.
func Commands(shared *kit.App) []*cobra.Command {
	a := &app{shared}
	return []*cobra.Command{a.ask(), a.chat(), a.prompts(), a.history(), a.usage()}
}
