package setup

import (
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
)

func (a *app) enable() *cobra.Command {
	return a.switchCommand("enable", "Turn a disabled server on again", true)
}

func (a *app) disable() *cobra.Command {
	return a.switchCommand("disable", "Turn a server off, and keep its entry", false)
}

func (a *app) switchCommand(verb, short string, on bool) *cobra.Command {
	var where scopeFlags
	cmd := &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  mcpbridge " + verb + " files",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.setEnabled(args[0], where, on) },
	}
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		source := a.Source()
		entries := entriesIn(source.File)
		for _, private := range privateProjects(source) {
			entries = append(entries, private.Entries()...)
		}
		if scope, _ := where.chosen(); scope == "project" {
			entries = entriesIn(source.Project)
		}
		var names []cobra.Completion
		for _, entry := range entries {
			if entry.Disabled == on && kit.IsPrintable(entry.Name) {
				names = append(names, entry.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	where.declare(cmd)
	return cmd
}

func (a *app) setEnabled(name string, where scopeFlags, on bool) error {
	source := a.Source()
	target, err := targetOf(source, name, where)
	if err != nil {
		return err
	}
	if target == (edit.Target{Path: source.File}) && defines(source.Project, name) && !defines(source.File, name) {
		return tool.Usagef("server %q is in %s; add --project to edit that", name, source.Project)
	}
	if err := a.change(target, nil, func() (edit.Change, error) { return edit.SetEnabled(target, name, on) }); err != nil {
		return err
	}
	if !on {
		kit.Hint("Disabled %s in %s.", name, target)
		if err := a.checkNotReplaced(target, name); err != nil {
			kit.Hint("But %s.", err)
		}
		return nil
	}
	kit.Hint("Enabled %s in %s.", name, target)
	if err := a.checkEntry(target, name); err != nil {
		kit.Hint("But %s.", err)
	}
	return nil
}
