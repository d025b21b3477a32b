package chat

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// The choices here serve both the shell's Tab and chat's.

type choices = []cobra.Completion

var efforts = []string{"low", "medium", "high", "xhigh", "max"}

// completeRunFlags leaves file names to the flags that take a file.
func (a *app) completeRunFlags(cmd *cobra.Command, opts *runOptions) {
	prompts := func() []control.PromptInfo {
		common := opts.params.Common
		common.AtHand = true
		return promptsAtHand(cmd.Context(), a.Request, common)
	}
	completers := map[string]cobra.CompletionFunc{
		"resume":      offer(a.conversationChoices),
		"model":       offer(a.modelChoices),
		"effort":      offer(effortChoices),
		"prompt":      offer(func() []terminal.Completion { return promptChoices(prompts()) }),
		"tool-choice": a.completeToolChoice,
		"allow":       a.CompleteTool,
		"deny":        a.CompleteToolOrServer,
		"attach":      kit.OfferFiles,
		"schema":      kit.OfferFiles,
	}
	for name, complete := range completers {
		_ = cmd.RegisterFlagCompletionFunc(name, complete)
	}
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, start string) (choices, cobra.ShellCompDirective) {
		if opts.prompt == "" {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		keys := forShell(start, argumentChoices(prompts(), opts.prompt, args))
		return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

func (a *app) completeToolChoice(cmd *cobra.Command, args []string, start string) (choices, cobra.ShellCompDirective) {
	tools, directive := a.CompleteTool(cmd, args, start)
	return append(forShell(start, plainChoices([]string{"auto", "any", "none"})), tools...), directive
}

func offer(all func() []terminal.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, start string) (choices, cobra.ShellCompDirective) {
		return forShell(start, all()), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func forShell(start string, all []terminal.Completion) choices {
	var fitting choices
	for _, choice := range startingWith(start, all) {
		described := cobra.CompletionWithDesc(choice.Text, safetext.Line(choice.Note))
		fitting = append(fitting, strings.TrimSuffix(described, "\t"))
	}
	return fitting
}

// startingWith also drops what could steer a terminal, since a completion is typed as it is.
func startingWith(start string, all []terminal.Completion) []terminal.Completion {
	return slices.DeleteFunc(all, func(choice terminal.Completion) bool {
		return !strings.HasPrefix(choice.Text, start) || safetext.Exact(choice.Text) != choice.Text
	})
}

func plainChoices(words []string) []terminal.Completion {
	all := make([]terminal.Completion, len(words))
	for i, word := range words {
		all[i].Text = word
	}
	return all
}

func effortChoices() []terminal.Completion { return plainChoices(efforts) }

func (a *app) modelChoices() []terminal.Completion {
	names := claude.Names()
	if cfg, err := a.Load(); err == nil {
		names = lists.Distinct(names, slices.Sorted(maps.Keys(cfg.Models)))
	}
	return plainChoices(names)
}

// conversationChoices returns the ids and titles of the conversations that were last used.
func (a *app) conversationChoices() []terminal.Completion {
	const most = 200
	var all []terminal.Completion
	for header := range a.State.Conversations() {
		all = append(all, terminal.Completion{Text: header.ID, Note: header.Title})
		if len(all) == most {
			break
		}
	}
	return all
}

func promptChoices(prompts []control.PromptInfo) []terminal.Completion {
	var all []terminal.Completion
	for _, prompt := range prompts {
		all = append(all, terminal.Completion{Text: prompt.Name, Note: promptSummary(prompt)})
	}
	return all
}

// argumentChoices returns the keys of the named prompt that are not given yet.
func argumentChoices(prompts []control.PromptInfo, name string, given []string) []terminal.Completion {
	at := slices.IndexFunc(prompts, func(prompt control.PromptInfo) bool {
		return prompt.Name == name || prompt.Server+"__"+prompt.Original == name
	})
	if at < 0 {
		return nil
	}
	var all []terminal.Completion
	for _, argument := range prompts[at].Arguments {
		key := argument.Name + "="
		if !slices.ContainsFunc(given, func(word string) bool { return strings.HasPrefix(word, key) }) {
			all = append(all, terminal.Completion{Text: key, Note: argument.Description})
		}
	}
	return all
}
