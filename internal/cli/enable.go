package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
)

func (a *app) enable() *cobra.Command {
	return a.switchCommand("enable", "Turn a disabled server on again", true)
}

func (a *app) disable() *cobra.Command {
	return a.switchCommand("disable", "Turn a server off, and keep its entry", false)
}

func (a *app) switchCommand(verb, short string, on bool) *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  mcpbridge " + verb + " files",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.setEnabled(args[0], project, on) },
	}
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		path := a.source().File
		if project {
			path = a.source().Project
		}
		var names []cobra.Completion
		for _, entry := range entriesIn(path) {
			if entry.Disabled == on && isPrintable(entry.Name) {
				names = append(names, entry.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.Flags().BoolVar(&project, "project", false, "edit the project's .mcp.json")
	return cmd
}

func (a *app) setEnabled(name string, project, on bool) error {
	source := a.source()
	if !project && defines(source.Project, name) && !defines(source.File, name) {
		return tool.Usagef("server %q is in %s; add --project to edit that", name, source.Project)
	}
	path, err := a.edit(project, func(path string) (config.Edit, error) { return config.SetEnabled(path, name, on) })
	if err != nil {
		return err
	}
	if !on {
		hint("Disabled %s in %s.", name, path)
		if err := a.checkNotReplaced(path, name); err != nil {
			hint("But %s.", err)
		}
		return nil
	}
	hint("Enabled %s in %s.", name, path)
	if err := a.checkEntry(path, name); err != nil {
		hint("But %s.", err)
	}
	return nil
}

// entriesIn returns a config file's servers, or none if it cannot be read.
func entriesIn(path string) []config.Entry {
	file, err := config.Read(path)
	if err != nil {
		return nil
	}
	return file.Entries()
}

func defines(path, name string) bool {
	return slices.ContainsFunc(entriesIn(path), func(entry config.Entry) bool { return entry.Name == name })
}
