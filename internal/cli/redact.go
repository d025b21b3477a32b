package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/hook"
	"github.com/mcpbridge/mcpbridge/hook/redact"
)

func redactHook() *cobra.Command {
	return &cobra.Command{
		Use:   "redact [PATTERN…]",
		Short: "Serve the hook that removes secrets from results",
		Long: "Serve the hook that removes secrets from results. " +
			"The daemon runs it; each PATTERN is one more regular expression to hide.",
		Example: `  "hooks": [{"command": "mcpbridge", "args": ["redact", "ACME-[0-9]{8}"]}]`,
		RunE: func(_ *cobra.Command, patterns []string) error {
			h, err := redact.New(patterns...)
			if err != nil {
				return tool.Usagef("%w", err)
			}
			hook.Serve(h)
			return nil
		},
	}
}
