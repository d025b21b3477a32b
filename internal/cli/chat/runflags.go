package chat

import (
	"encoding/json"
	"math"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
)

// runOptions are the flags of ask and chat.
type runOptions struct {
	params control.RunParams

	// These become params.Request.
	effort string
	think  bool
	schema string
	fields []string

	// prompt is the name of the MCP prompt to start from.
	prompt string

	files []string
	// attached are the blocks that go with the next prompt.
	attached []json.RawMessage
}

func (a *app) runFlags(cmd *cobra.Command, opts *runOptions) {
	params := &opts.params
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&params.Yes, "yes", "y", false, "approve the calls that no rule matches")
	kit.CallFlags(cmd, &params.Common)
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	flags.StringVarP(&params.Model, "model", "m", "", "the `model` to use; opus, sonnet or haiku is the newest of these")
	kit.ProviderFlag(cmd, &params.Provider)
	flags.StringVar(&params.System, "system", "", "the system prompt's `text`")
	flags.StringArrayVarP(&opts.files, "attach", "a", nil, "add an image, PDF or text `file` to the prompt; repeatable")
	flags.StringVar(&opts.prompt, "prompt", "", "start from the MCP prompt of this `name`, with key=value arguments")
	flags.StringVar(&opts.effort, "effort", "", "how hard the model works: a `level` such as low, medium, high or max")
	flags.BoolVar(&opts.think, "think", false, "show a summary of the model's thinking on stderr")
	flags.BoolVarP(&a.Screen.Verbose, "verbose", "v", false, "show each call's whole input and result")
	flags.StringVar(&opts.schema, "schema", "", "print only a JSON value that fits the JSON Schema in this `file`")
	flags.StringArrayVar(&opts.fields, "set", nil, "set an API request field, as `KEY=JSON`; dots nest; repeatable")
	flags.StringArrayVar(&params.Betas, "beta", nil, "turn on the API beta of this `name`; repeatable")
	flags.BoolVarP(&params.Continue, "continue", "c", false, "continue this directory's latest conversation")
	flags.StringVar(&params.Resume, "resume", "", "continue the conversation with this `id`")
	flags.IntVar(&params.MaxTurns, "max-turns", 0, "stop after `n` turns (default 50)")
	flags.IntVar(&params.MaxTokens, "max-tokens", 0, "let one answer have `n` tokens (default 32000, or 64000 at --effort max)")
	flags.Float64Var(&params.MaxCost, "max-cost", 0, "stop once the run has cost this many `dollars`")
	flags.Var(kit.DurationFlag{Duration: &params.Timeout}, "timeout", "stop after this long (default 1h)")
	flags.StringVar(&params.ToolChoice, "tool-choice", "",
		"auto, any, none or a `tool`; forcing holds for the first turn")
	flags.BoolVar(&params.NoParallel, "no-parallel", false, "have the model make one call a turn")
	flags.BoolVar(&params.NoDefer, "no-defer", false, "load every tool's definition, however many there are")
	a.completeRunFlags(cmd, opts)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		params.Brief = !a.JSON
		a.Screen.Calls = true
		a.Screen.Text = !a.JSON && opts.schema == ""
		a.Screen.Thinking = opts.think
		if err := opts.check(cmd); err != nil {
			return err
		}
		return opts.readFiles()
	}
}

func (o *runOptions) check(cmd *cobra.Command) error {
	limits := map[string]float64{
		"max-turns":  float64(o.params.MaxTurns),
		"max-tokens": float64(o.params.MaxTokens),
		"max-cost":   o.params.MaxCost,
	}
	for name, value := range limits {
		if usable := value > 0 && !math.IsInf(value, 0); cmd.Flags().Changed(name) && !usable {
			return tool.Usagef("--%s must be above 0", name)
		}
	}
	for name, value := range map[string]string{"effort": o.effort, "schema": o.schema, "prompt": o.prompt} {
		if cmd.Flags().Changed(name) && value == "" {
			return tool.Usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// readFiles reads the files that the flags name, so that a wrong one costs no request.
func (o *runOptions) readFiles() error {
	request, err := o.requestFields()
	if err != nil {
		return err
	}
	if err := agent.CheckRequest(request, o.params.Betas); err != nil {
		return err
	}
	o.params.Request = request
	for _, name := range o.files {
		data, err := kit.ReadFile(name)
		if err != nil {
			return err
		}
		if err := o.attach(kit.InputName(name), data); err != nil {
			return err
		}
	}
	return nil
}
