package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (a *app) prompts() *cobra.Command {
	var params control.Common
	cmd := &cobra.Command{
		Use:               "prompts",
		Short:             "List the servers' prompts",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Long:              "List the servers' prompts. `ask --prompt NAME key=value` starts from one, and so does /NAME in chat.",
		Example:           "  mcpbridge prompts\n  mcpbridge prompts --server git --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.Request(cmd.Context(), "prompts/list", &params)
			if err != nil {
				return err
			}
			if a.JSON {
				return kit.PrintJSON(rawjson.Get(result, "prompts"))
			}
			return printPrompts(decodePrompts(result))
		},
	}
	a.ServerFlag(cmd, &params)
	a.ProfileFlag(cmd, &params.Profile)
	return cmd
}

func decodePrompts(result json.RawMessage) []control.PromptInfo {
	var list control.PromptList
	_ = rawjson.Unmarshal(result, &list) // a failed request has none
	return list.Prompts
}

// printPrompts gives each a line that can be typed, and its description under that.
func printPrompts(prompts []control.PromptInfo) error {
	if len(prompts) == 0 {
		kit.Hint("No server offers a prompt here.")
		return nil
	}
	var out strings.Builder
	for _, prompt := range prompts {
		words := []string{prompt.Name}
		for _, argument := range prompt.Arguments {
			if argument.Required {
				words = append(words, argument.Name+"=…")
			} else {
				words = append(words, "["+argument.Name+"=…]")
			}
		}
		out.WriteString(safetext.Line(strings.Join(words, " ")) + "\n")
		if summary := promptSummary(prompt); summary != "" {
			out.WriteString("    " + summary + "\n")
		}
	}
	return kit.PrintText(out.String())
}

func promptSummary(prompt control.PromptInfo) string {
	return control.Summary(rawjson.String(cmp.Or(prompt.Description, prompt.Title)))
}

// A requester is [kit.App.Request] or [kit.Link.Call].
type requester func(ctx context.Context, method string, params control.Params) (json.RawMessage, error)

// promptsAtHand leaves out the servers that are slow to answer, since a person is waiting at the keyboard.
func promptsAtHand(ctx context.Context, request requester, common control.Common) []control.PromptInfo {
	const patience = 2 * time.Second
	common.Timeout = config.Duration(patience)
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	result, _ := request(ctx, "prompts/list", &common)
	return decodePrompts(result)
}
