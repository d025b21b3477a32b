package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (a *app) permissions() *cobra.Command {
	var params control.Common
	cmd := &cobra.Command{
		Use:   "permissions",
		Short: `List the rules and "always" answers, or check a call against them`,
		Args:  cobra.NoArgs,
		Example: `  mcpbridge permissions --profile nightly
  mcpbridge permissions check files__write_file path=reports/today.md content=x`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.Request(cmd.Context(), "permissions/list", &params)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(result)
			}
			var list control.Permissions
			if err := rawjson.Unmarshal(result, &list); err != nil {
				return err
			}
			if len(list.Rules) == 0 {
				kit.Hint(`There are no rules and no "always" answers, so the defaults decide.`)
				return nil
			}
			rows := [][]string{{"EFFECT", "RULE", "SOURCE"}}
			for _, rule := range list.Rules {
				rows = append(rows, []string{rule.Effect, rule.Rule, rule.Source})
			}
			return kit.PrintTable(rows, "RULE", "EFFECT")
		},
	}
	a.ProfileFlag(cmd, &params.Profile)
	kit.RuleFlags(cmd, &params)
	cmd.AddCommand(a.permissionsCheck())
	return cmd
}

func (a *app) permissionsCheck() *cobra.Command {
	var params control.CallParams
	cmd := &cobra.Command{
		Use:   "check TOOL [key=value… | JSON | -]",
		Short: "Say whether a model's call would run, without making it",
		Long: `Say whether a model's call would run, without making it.

It takes the tool and the arguments as call does, and prints allow, ask or deny,
with the rule that decides. Hooks are not run.`,
		Args:              cobra.MinimumNArgs(1),
		Example:           "  mcpbridge permissions check files__write_file path=notes.md content=x --profile nightly",
		ValidArgsFunction: a.completeCall,
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Name = args[0]
			if err := readArguments(&params, args[1:]); err != nil {
				return err
			}
			result, err := a.Request(cmd.Context(), "permissions/check", &params)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(result)
			}
			text := rawjson.Text(result, "decision")
			for _, key := range []string{"rule", "why"} {
				if value := rawjson.Text(result, key); value != "" {
					text += "\n" + key + ": " + safetext.Exact(value)
				}
			}
			return kit.PrintText(text)
		},
	}
	a.ProfileFlag(cmd, &params.Profile)
	kit.RuleFlags(cmd, &params.Common)
	return cmd
}
