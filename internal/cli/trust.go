package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) trust() *cobra.Command {
	var yes, withdraw bool
	cmd := &cobra.Command{
		Use:     "trust",
		Short:   "Review this project's .mcp.json, and let it run",
		Example: "  mcpbridge trust\n  mcpbridge trust --revoke",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			source := a.source()
			switch {
			case source.Explicit:
				hint("%s was named, so it is the only config and needs no trust.", source.File)
				return nil
			case source.Project == "":
				return tool.Usagef("there is no %s in %s or above it", config.ProjectFile, source.Dir)
			case withdraw:
				return a.state.Trust(source.Project, nil)
			}
			// What is trusted is what was shown, whatever the file holds by then.
			file, err := config.Read(source.Project)
			if err != nil {
				return err
			}
			lines, err := file.Review()
			if err != nil {
				return err
			}
			lines = append([]string{file.Path + " would put this in force:"}, lines...)
			for i := range lines {
				lines[i] = safetext.Exact(lines[i])
			}
			if err := printText(strings.Join(lines, "\n  ")); err != nil {
				return err
			}
			person := terminal.Find(&a.screen)
			if !yes && person == nil {
				return tool.Usagef("not trusted, as there is no terminal to ask on; pass --yes if you agree")
			}
			if !yes && !person.Confirm(cmd.Context(), "Trust it?") {
				return errShown
			}
			if err := a.state.Trust(file.Path, file.Reviewed()); err != nil {
				return err
			}
			hint("Trusted, until the file changes.")
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&withdraw, "revoke", false, "withdraw the trust")
	return cmd
}

func (a *app) revoke() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke GLOB",
		Short:   `Withdraw "always" answers, which doctor lists`,
		Args:    cobra.ExactArgs(1),
		Example: "  mcpbridge revoke files__write_file\n  mcpbridge revoke '*'",
		RunE: func(_ *cobra.Command, args []string) error {
			n, err := a.state.Grants().Revoke(args[0])
			if err != nil {
				return err
			}
			if n == 0 {
				return tool.Usagef(`no "always" answer matches %q; `+"`mcpbridge doctor` lists them", args[0])
			}
			hint("Withdrew %d.", n)
			return nil
		},
	}
}
