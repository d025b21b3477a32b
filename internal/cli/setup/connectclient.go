package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/config/clients"
)

func (a *app) connectClient() *cobra.Command {
	var opts clientOptions
	var shared bool
	cmd := opts.forClient(&cobra.Command{
		Use:   "connect CLIENT",
		Short: "Have a coding agent use its servers through the bridge",
		Long: "Move a client's private servers into the bridge, and rewrite each entry as `mcpbridge mcp NAME`.\n" +
			"The tools keep their names, so the client's rules and hooks go on working.",
		Example: "  mcpbridge connect claude --dry-run\n  mcpbridge connect codex --yes",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runConnect(cmd.Context(), args[0], opts, shared)
		},
	})
	cmd.Flags().BoolVar(&shared, "shared", false, "run one copy of each server for all projects")
	return cmd
}

func (a *app) runConnect(ctx context.Context, client string, opts clientOptions, shared bool) error {
	bridge, err := a.bridge()
	if err != nil {
		return err
	}
	if _, err := a.Load(); err != nil && !errors.Is(err, fs.ErrNotExist) { // it would take the client's servers down with it
		return err
	}
	if filepath.Base(bridge.Source.File) == config.ProjectFile {
		return tool.Usagef("private servers do not belong in %s; leave out --config", bridge.Source.File)
	}
	plan, err := bridge.Connect(client, shared)
	if err != nil {
		return err
	}
	var steps []clients.Step
	for _, m := range plan.Moves {
		steps = append(steps, m.Step)
	}
	err = a.printSteps(steps, func(s clients.Step) string {
		return fmt.Sprintf("becomes `%s mcp %s`, which runs %s", bridge.Program, s.Server, s.Runs)
	})
	defer func() {
		for _, finding := range CheckClients(a.App, client) {
			kit.Hint("%s; %s.", finding.Message, finding.Fix)
		}
	}()
	if len(plan.Taken()) == 0 {
		kit.Hint("There is nothing to connect. To give %s the bridge's own servers, add one to it that runs `mcpbridge mcp`.", client)
		return err
	}
	if err != nil || opts.dryRun {
		return err
	}
	if err := a.agreeToEdit(ctx, opts); err != nil {
		return err
	}
	if err := plan.WriteBridge(); err != nil {
		return err
	}
	a.RecordPath(false)
	if err := a.startMoved(ctx, plan, clients.Inherits(client)); err != nil {
		return err
	}
	backups, err := plan.WriteClient()
	nameBackups(backups)
	if err != nil {
		return err
	}
	kit.Hint("Moved %d to %s. Restart %s to use them; `mcpbridge disconnect %[3]s` puts them back.",
		len(plan.Taken()), bridge.Source.File, client)
	if clients.Inherits(client) {
		kit.Hint(`A server now gets only the variables that its entry there names; add others to its "env" as "NAME": "${NAME}".`)
	}
	return nil
}

func (a *app) disconnectClient() *cobra.Command {
	var opts clientOptions
	return opts.forClient(&cobra.Command{
		Use:     "disconnect CLIENT",
		Short:   "Give a coding agent its servers back",
		Long:    "Put back the entries that `connect` rewrote. Later edits on either side are kept.",
		Example: "  mcpbridge disconnect claude",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runDisconnect(cmd.Context(), args[0], opts)
		},
	})
}

func (a *app) runDisconnect(ctx context.Context, client string, opts clientOptions) error {
	bridge := clients.Bridge{State: a.State}
	returns, err := bridge.Disconnect(client)
	if err != nil {
		return err
	}
	var steps []clients.Step
	for _, r := range returns {
		steps = append(steps, r.Step)
	}
	err = a.printSteps(steps, func(clients.Step) string { return "goes back to the client" })
	if len(returns) == 0 {
		kit.Hint("There is nothing to put back: %s is not connected.", client)
		return err
	}
	if err != nil || opts.dryRun {
		return err
	}
	if err := a.agreeToEdit(ctx, opts); err != nil {
		return err
	}
	backups, err := bridge.PutBack(returns)
	nameBackups(backups)
	if err == nil {
		kit.Hint("Restart %s to have it run its servers itself.", client)
	}
	return err
}
