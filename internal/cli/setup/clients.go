package setup

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
	"github.com/mcpbridge/mcpbridge/internal/doctor"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// clientOptions are those that connect and disconnect share.
type clientOptions struct{ yes, dryRun bool }

// forClient completes a command that changes one client's files.
func (o *clientOptions) forClient(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgs = clients.Names()
	names := strings.Join(cmd.ValidArgs, ", ")
	cmd.Long += "\n\nCLIENT is one of " + names + "."
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || !slices.Contains(cmd.ValidArgs, args[0]) {
			return tool.Usagef("name one client: %s", names)
		}
		return nil
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show what would change")
	return cmd
}

func (a *app) agreeToEdit(ctx context.Context, opts clientOptions) error {
	if opts.yes {
		return nil
	}
	person := terminal.Find(&a.Screen)
	if person == nil || !terminal.Is(os.Stdin) {
		return tool.Usagef("nothing was changed, as there is no terminal to ask on; add --yes")
	}
	if !person.Confirm(ctx, "Make these changes?") {
		kit.Hint("Nothing was changed.")
		return kit.ErrShown
	}
	return nil
}

func (a *app) bridge() (clients.Bridge, error) {
	private, err := socket.Private()
	if err != nil {
		return clients.Bridge{}, err
	}
	program, err := ownPath()
	return clients.Bridge{Program: program, Socket: private, Source: a.Source(), State: a.State}, err
}

// ownPath returns the path that this program was started by. A package manager's link outlasts an upgrade,
// and the file behind it does not.
func ownPath() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	called, _ := exec.LookPath(os.Args[0]) // checked below
	calledInfo, _ := os.Stat(called)
	if runningInfo, err := os.Stat(running); err == nil && os.SameFile(calledInfo, runningInfo) {
		return filepath.Abs(called)
	}
	return running, nil
}

// printSteps shows a plan by file. change says what becomes of an entry that is not skipped.
func (a *app) printSteps(steps []clients.Step, change func(clients.Step) string) error {
	if a.JSON {
		return kit.PrintJSON(rawjson.Marshal(append([]clients.Step{}, steps...)))
	}
	var text strings.Builder
	for i, step := range steps {
		if i == 0 || steps[i-1].File != step.File {
			text.WriteString(safetext.Exact(step.File) + "\n")
		}
		name := step.Name
		if step.Project != "" {
			name += " (in " + step.Project + ")"
		}
		line := "+ " + name + ": " + change(step)
		if step.Name == "" {
			line = "- left alone, as " + step.Skip
		} else if step.Skip != "" {
			line = "- " + name + ": skipped, " + step.Skip
		}
		if step.Note != "" {
			line += "; " + step.Note
		}
		text.WriteString("  " + safetext.Exact(line) + "\n")
	}
	_, err := os.Stdout.WriteString(text.String())
	return err
}

func nameBackups(backups []string) {
	for _, backup := range backups {
		kit.Hint("The file as it was is in %s.", backup)
	}
}

// CheckClients finds the clients' entries that are doubled or stale.
func CheckClients(a *kit.App, names ...string) (findings []doctor.Finding) {
	bridge := clients.Bridge{Source: a.Source(), State: a.State}
	for _, client := range names {
		for _, p := range bridge.Check(client) {
			level := doctor.Warning
			if p.Broken {
				level = doctor.Error
			}
			findings = append(findings, doctor.Finding{Level: level, Subject: "client " + client, Message: p.Message, Fix: p.Fix})
		}
	}
	return findings
}
