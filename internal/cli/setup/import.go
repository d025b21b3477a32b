package setup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/edit"
	"github.com/mcpbridge/mcpbridge/internal/config/foreign"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

type importOptions struct {
	edit.Options
	yes, dryRun, pick bool
	servers           []string
}

func (a *app) importConfig() *cobra.Command {
	var opts importOptions
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Take servers from other clients' configs",
		Long: "Take servers from FILE, or from the configs of Claude Desktop, Claude Code, Cursor, VS Code,\n" +
			"Windsurf, Cline, Gemini CLI, Zed, opencode, Codex and mcporter.\n" +
			"No server that is already there is replaced.",
		Example: "  mcpbridge import --dry-run\n  mcpbridge import --server github --server files\n" +
			"  mcpbridge import .vscode/mcp.json --pick",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			return a.runImport(cmd.Context(), files, opts)
		},
	}
	cmd.Flags().BoolVarP(&opts.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&opts.dryRun, "dry-run", false, "only show what would be taken")
	cmd.Flags().StringArrayVar(&opts.servers, "server", nil, "take only this `server`; may be repeated")
	cmd.Flags().BoolVar(&opts.pick, "pick", false, "ask about each server")
	cmd.Flags().BoolVar(&opts.Shared, "shared", false, "run one copy of a server for all projects, and tell it no project")
	cmd.MarkFlagsMutuallyExclusive("pick", "yes")
	return cmd
}

func (a *app) runImport(ctx context.Context, files []string, opts importOptions) error {
	source := a.Source()
	var person *terminal.Person
	if terminal.Is(os.Stdin) {
		person = terminal.Find(&a.Screen)
	}
	if opts.pick && person == nil {
		return tool.Usagef("--pick needs a terminal; name the servers with --server")
	}
	plan, err := a.planImport(source, files, opts.Options, opts.yes || opts.dryRun || person != nil)
	if err != nil {
		return err
	}
	if plan, err = onlyNamed(plan, opts.servers); err != nil {
		return err
	}
	if err := a.printPlan(plan); err != nil || opts.dryRun {
		return err
	}
	var entries []edit.Candidate
	for _, c := range plan {
		if c.Skip == "" && (!opts.pick || person.Confirm(ctx, "Add "+safetext.Exact(rowOf(c).title())+"?")) {
			entries = append(entries, c)
		}
	}
	if len(entries) == 0 {
		kit.Hint("There is nothing to import.")
		return nil
	}
	if !opts.yes && !opts.pick && person != nil && !person.Confirm(ctx, "Add these to "+source.File+"?") {
		kit.Hint("Nothing was added. --pick or --server chooses among them.")
		return kit.ErrShown
	}
	wasOpen := edit.OthersCanRead(source.File)
	if _, err := edit.Write(source.File, entries); err != nil {
		return err
	}
	if wasOpen && !edit.OthersCanRead(source.File) {
		kit.Hint("Only you can read %s now, since it has entries from a private file.", source.File)
	}
	a.RecordPath(false)
	kit.Hint("Added %d to %s. `mcpbridge doctor` checks them.", len(entries), source.File)
	return nil
}

// onlyNamed narrows a plan to the named servers, if there are any.
func onlyNamed(plan []edit.Candidate, names []string) ([]edit.Candidate, error) {
	if len(names) == 0 {
		return plan, nil
	}
	var found []string
	for _, c := range plan {
		found = append(found, c.Name)
	}
	slices.Sort(found)
	for _, name := range names {
		if !slices.Contains(found, name) {
			all := cmp.Or(strings.Join(slices.Compact(found), ", "), "none")
			return nil, tool.Usagef("no server named %q was found; there are: %s", name, all)
		}
	}
	return slices.DeleteFunc(plan, func(c edit.Candidate) bool { return !slices.Contains(names, c.Name) }), nil
}

// planImport fails for a named file that is wrong. Of those that it finds by itself, it skips such a one.
func (a *app) planImport(source config.Source, named []string, opts edit.Options, reviewed bool) ([]edit.Candidate, error) {
	if len(named) > 0 {
		path, err := filepath.Abs(named[0])
		if err != nil {
			return nil, err
		}
		return edit.Plan(source, []string{path}, opts)
	}
	plan, err := edit.Plan(source, a.discover(source, reviewed), opts)
	if err != nil && plan != nil {
		kit.Hint("mcpbridge: skipped %s", err)
		return plan, nil
	}
	return plan, err
}

// discover takes a project's files only if someone agrees, since they may have come with a clone.
func (a *app) discover(source config.Source, reviewed bool) []string {
	files := edit.UserConfigs()
	for _, path := range foreign.ProjectConfigs(edit.Clients(), source.Dir) {
		if reviewed {
			files = append(files, path)
		} else {
			kit.Hint("%s belongs to the project, and is taken only by name or with --yes.", path)
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == source.File })
}

type planRow struct {
	Name    string   `json:"name"`
	From    string   `json:"from"`
	Project string   `json:"project,omitzero"`
	Runs    string   `json:"runs"`
	Skip    string   `json:"skip,omitzero"`
	Ignored []string `json:"ignored,omitempty"`
	Unkept  []string `json:"unkept,omitempty"`
}

func rowOf(c edit.Candidate) planRow {
	return planRow{
		Name:    c.Name,
		From:    c.From,
		Project: c.Project,
		Runs:    c.Describe(),
		Skip:    c.Skip,
		Unkept:  c.Unkept,
		Ignored: slices.Concat(c.Unknown, c.Unused),
	}
}

func (r planRow) title() string {
	if r.Project == "" {
		return r.Name
	}
	return r.Name + " for " + r.Project
}

func (r planRow) String() string {
	if r.Skip != "" {
		return "- " + r.title() + ": skipped, " + r.Skip
	}
	line := "+ " + r.title() + ": " + r.Runs
	if len(r.Unkept) > 0 {
		line += " (since this is not carried over: " + strings.Join(r.Unkept, "; ") + ")"
	}
	if len(r.Ignored) > 0 {
		line += " (keys not taken: " + strings.Join(r.Ignored, ", ") + ")"
	}
	return line
}

func (a *app) printPlan(plan []edit.Candidate) error {
	rows := []planRow{}
	var text strings.Builder
	for i, c := range plan {
		row := rowOf(c)
		rows = append(rows, row)
		if i == 0 || plan[i-1].From != c.From {
			text.WriteString(safetext.Exact(c.From) + "\n")
		}
		text.WriteString("  " + safetext.Exact(row.String()) + "\n")
	}
	if a.JSON {
		return kit.PrintJSON(rawjson.Marshal(rows))
	}
	return kit.PrintText(cmp.Or(text.String(), "No other client's servers were found."))
}
