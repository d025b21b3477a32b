package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) runFlags(cmd *cobra.Command, params *control.RunParams) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&params.Yes, "yes", "y", false, "approve the calls that no rule speaks of")
	ruleFlags(cmd, &params.Common)
	a.serverFlag(cmd, &params.Common)
	flags.StringVar(&params.Model, "model", "", "the `model` to use")
	flags.StringVar(&params.System, "system", "", "the system prompt's `text`")
	flags.BoolVarP(&params.Continue, "continue", "c", false, "continue this directory's latest conversation")
	flags.StringVar(&params.Resume, "resume", "", "continue the conversation with this `id`")
	flags.IntVar(&params.MaxTurns, "max-turns", 0, "stop after `n` turns (default 50)")
	flags.IntVar(&params.MaxTokens, "max-tokens", 0, "let one answer have `n` tokens (default 32000)")
	flags.Float64Var(&params.MaxCost, "max-cost", 0, "stop once the run has cost this many `dollars`")
	flags.Var(durationFlag{&params.Timeout}, "timeout", "stop after this long (default 1h)")
	flags.StringVar(&params.ToolChoice, "tool-choice", "", "auto, any, none or a `tool`; forcing holds for the first turn")
	flags.BoolVar(&params.NoParallel, "no-parallel", false, "have the model make one call a turn")
	flags.BoolVar(&params.NoDefer, "no-defer", false, "load every tool's definition, however many there are")
	_ = cmd.RegisterFlagCompletionFunc("tool-choice", a.completeTool)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for name, value := range map[string]float64{"max-turns": float64(params.MaxTurns), "max-tokens": float64(params.MaxTokens), "max-cost": params.MaxCost} {
			if usable := value > 0 && !math.IsInf(value, 0); flags.Changed(name) && !usable {
				return tool.Usagef("--%s must be above 0", name)
			}
		}
		params.Brief = !a.json
		a.screen.Calls, a.screen.Text = true, !a.json
		return nil
	}
}

func (a *app) ask() *cobra.Command {
	var params control.RunParams
	cmd := &cobra.Command{
		Use: "ask PROMPT", Short: "Have Claude do a task with the tools",
		Long: "Have Claude do a task with the tools, streaming its answer. Piped stdin is added to the prompt.\nIt needs ANTHROPIC_API_KEY.",
		Example: `  mcpbridge ask "tidy my notes"
  git diff | mcpbridge ask --deny 'files__write_*' "review this"
  mcpbridge ask --continue "now sort them by date"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			piped, err := pipedInput()
			if err != nil {
				return err
			}
			if params.Prompt = strings.Join(args, " "); params.Prompt != "" && piped != "" {
				params.Prompt += "\n\n"
			}
			params.Prompt += piped
			_, err = a.report(a.request(cmd.Context(), "run", &params))
			return err
		},
	}
	a.runFlags(cmd, &params)
	cmd.Flags().BoolVar(&params.NoSave, "no-save", false, "keep no record of the conversation")
	return cmd
}

func pipedInput() (string, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return "", nil // a closed stdin has nothing to add
	}
	defer time.AfterFunc(3*time.Second, func() { hint("Waiting for stdin to end; add </dev/null if there is none.") }).Stop()
	data, err := readText("-")
	return string(data), err
}

// report prints how a run ended, and returns an error unless it finished its answer.
func (a *app) report(raw json.RawMessage, err error) (*agent.Result, error) {
	if remote, ok := errors.AsType[control.RemoteError](err); ok && remote.RPC.Data != nil {
		raw, err = *remote.RPC.Data, nil // a failed run comes with the work so far
	}
	result := new(agent.Result)
	if err == nil {
		err = rawjson.Unmarshal(raw, result)
	}
	if err == nil && a.json {
		err = printJSON(raw)
	}
	if err != nil {
		return nil, err
	}
	if result.Reason != "" {
		if err = errShown; result.Conversation != "" && result.Turns > 0 {
			result.Reason += "\nThe work so far is saved; go on with --resume " + result.Conversation
		}
		hint("mcpbridge: %s", result.Reason)
	}
	for _, denial := range result.Denied {
		if denial.Decision == tool.Unapproved {
			hint("mcpbridge: %s", denial.Reason)
			err = errShown
		}
	}
	fmt.Fprintln(os.Stderr, terminal.Paint(os.Stderr, terminal.Dim, terminal.Summary(result)))
	return result, err
}
