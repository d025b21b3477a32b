package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) exec() *cobra.Command {
	var params control.ExecuteParams
	cmd := &cobra.Command{
		Use:   "exec [FILE]",
		Short: "Answer an assistant turn's tool_use blocks with tool_results",
		Args:  cobra.MaximumNArgs(1),
		Long: "Read an assistant message, an API response, a content array or one block from FILE or stdin,\n" +
			"run its calls, and print the user message that answers it. A failed call is an is_error result.",
		Example: `  mcpbridge exec turn.json
  echo '{"type":"tool_use","id":"t1","name":"workspace__list","input":{}}' | mcpbridge exec`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 && terminal.Is(os.Stdin) {
				return tool.Usagef("give a file with an assistant turn, or pipe one in")
			}
			if params.Turn, err = kit.ReadJSON(append(args, "-")[0]); err != nil {
				return err
			}
			params.Events = terminal.Is(os.Stderr)
			a.Screen.Calls = true
			result, err := a.Request(cmd.Context(), "tools/execute", &params)
			if err != nil {
				return err
			}
			if len(rawjson.Get(result, "content")) == len("[]") {
				kit.Hint("The turn has no tool_use block, so there is nothing to send back.")
			}
			return kit.PrintJSON(result)
		},
	}
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	kit.CallFlags(cmd, &params.Common)
	cmd.Flags().BoolVar(&params.Strict, "strict", false, "judge the calls as a model's, so that a write needs a rule or a yes")
	cmd.Flags().Var(kit.DurationFlag{Duration: &params.Timeout}, "timeout", "give each call this long, such as 30s")
	return cmd
}
