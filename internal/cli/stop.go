package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

func (a *app) stop() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop this config's servers, or the whole daemon",
		Long: "Stop the servers of this config and directory, unless another project uses them.\n" +
			"The daemon ends when no project is left.",
		Example: "  mcpbridge stop\n  mcpbridge stop --all",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.stopScope(cmd.Context(), all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "end the daemon, with every project's servers")
	return cmd
}

func (a *app) stopScope(ctx context.Context, all bool) error {
	opening, _ := a.opening(a.source()) // a broken config must not keep its daemon from being stopped
	sockets, err := daemon.Locate(a.state, opening.Source)
	if err != nil {
		return err
	}
	paths := sockets.Scope(false)
	if all {
		paths = sockets.All()
	}
	stoppedAny := false
	for _, path := range paths {
		params := control.ShutdownParams{All: all}
		// A shared scope is left from before the config followed the directory, unless it is a service's.
		if opening.FollowsDir && slices.Contains(sockets.Shared, path) {
			params.OnlyFrom = opening.Source.Dir
		}
		stopped, err := daemon.Stop(ctx, path, params)
		if err != nil {
			return err
		}
		stoppedAny = stoppedAny || stopped
	}
	switch {
	case stoppedAny:
	case sockets.Door != "" && socket.Held(sockets.Door):
		hint("Nothing is running for this directory. " +
			"`mcpbridge status --all` shows what is, and `mcpbridge stop --all` ends it.")
	default:
		hint("No daemon is running.")
		daemon.Sweep(a.state) // one may have been killed
	}
	return nil
}
