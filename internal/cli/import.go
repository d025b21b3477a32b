package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

func (a *app) importConfig() *cobra.Command {
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use: "import [FILE]", Short: "Take servers from other clients' configs", Args: cobra.MaximumNArgs(1),
		Long:    "Take servers from FILE, or from the configs of Claude Desktop, Claude Code, Cursor, VS Code, Windsurf,\nCline, Gemini CLI, Zed, opencode and Codex. No server that is already there is replaced.",
		Example: "  mcpbridge import --dry-run\n  mcpbridge import .vscode/mcp.json",
		RunE: func(cmd *cobra.Command, files []string) error {
			source, person := a.source(), terminal.Find(&a.screen)
			if !terminal.Is(os.Stdin) {
				person = nil
			}
			for i := range files {
				files[i], _ = filepath.Abs(files[i])
			}
			named := len(files) > 0
			if !named {
				files = a.discover(source, yes || dryRun || person != nil)
			}
			plan, err := config.Plan(source.File, files)
			if err != nil && (named || plan == nil) {
				return err
			} else if err != nil {
				hint("mcpbridge: skipped %s", err)
			}
			entries, err := a.printPlan(plan)
			switch {
			case err != nil || dryRun:
				return err
			case len(entries) == 0:
				hint("There is nothing to import.")
				return nil
			case !yes && person != nil && !person.Confirm(cmd.Context(), "Add these to "+source.File+"?"):
				return errShown
			}
			if _, err = config.Add(source.File, entries...); err == nil {
				hint("Added %d to %s. `mcpbridge doctor` checks them.", len(entries), source.File)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be taken")
	return cmd
}

// discover takes a project's files only if someone agrees, since they may have come with a clone.
func (a *app) discover(source config.Source, reviewed bool) []string {
	files := config.UserConfigs()
	for _, path := range config.ProjectConfigs(source.Dir) {
		if reviewed {
			files = append(files, path)
		} else {
			hint("%s belongs to the project, and is taken only by name or with --yes.", path)
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == source.File })
}

func (a *app) printPlan(plan []config.Candidate) (taken []config.Entry, err error) {
	type row struct {
		Name string `json:"name"`
		From string `json:"from"`
		Runs string `json:"runs"`
		Skip string `json:"skip,omitzero"`
	}
	rows := []row{}
	var text strings.Builder
	for _, c := range plan {
		if c.Skip == "" {
			taken = append(taken, c.Entry)
		}
		rows = append(rows, row{c.Name, c.From, c.Describe(), c.Skip})
		if len(rows) == 1 || rows[len(rows)-2].From != c.From {
			text.WriteString(safetext.Exact(c.From) + "\n")
		}
		if c.Skip == "" {
			text.WriteString("  + " + safetext.Exact(c.Name+": "+c.Describe()) + "\n")
		} else {
			text.WriteString("  - " + safetext.Exact(c.Name+": skipped, "+c.Skip) + "\n")
		}
	}
	if a.json {
		return taken, printJSON(rawjson.Marshal(rows))
	}
	return taken, printText(cmp.Or(text.String(), "No other client's servers were found."))
}
