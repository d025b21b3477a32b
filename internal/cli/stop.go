package cli

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all {
				return a.stopDaemon(cmd.Context())
			}
			return a.stopScope(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end the daemon, with every project's servers")
	return cmd
}

// stopDaemon reads no config, and ends the user's daemon before it looks at this directory, which may hang.
func (a *app) stopDaemon(ctx context.Context) error {
	defer daemon.Sweep(a.State) // one may have been killed, now or earlier
	stopped, err := a.stopDaemonsOf(ctx, config.Source{})
	namesConfig := cmp.Or(a.ConfigFile, os.Getenv("MCPBRIDGE_CONFIG")) != ""
	if err != nil || stopped && !namesConfig {
		return err
	}
	stoppedPrivate, err := a.stopDaemonsOf(ctx, a.Source())
	if err == nil && !stopped && !stoppedPrivate {
		kit.Hint("No daemon is running.")
	}
	return err
}

func (a *app) stopDaemonsOf(ctx context.Context, source config.Source) (stoppedAny bool, err error) {
	sockets, err := daemon.Locate(a.State, source)
	if err != nil {
		return false, err
	}
	for _, path := range sockets.All() {
		stopped, err := daemon.Stop(ctx, path, control.ShutdownParams{All: true})
		if err != nil {
			return false, err
		}
		stoppedAny = stoppedAny || stopped.Any
	}
	return stoppedAny, nil
}

func (a *app) stopScope(ctx context.Context) error {
	l, _ := a.NewLink(a.Source()) // a broken config must not keep its daemon from being stopped
	opening := l.Opening
	sockets, err := daemon.Locate(a.State, opening.Source)
	if err != nil {
		return err
	}
	stoppedAny := false
	for _, path := range sockets.Scope(false) {
		params := control.ShutdownParams{Project: &opening.Environment.Project}
		// A shared scope is left from before the config followed the directory, unless it is a service's.
		if opening.FollowsDir && slices.Contains(sockets.Shared, path) {
			params.OnlyFrom = opening.Source.Dir
		}
		stopped, err := daemon.Stop(ctx, path, params)
		if err != nil {
			return err
		}
		stoppedAny = stoppedAny || stopped.Any
		for _, other := range stopped.UsedBy {
			kit.Hint("The servers that %s uses keep running; `mcpbridge stop --all` ends them.",
				cmp.Or(other, "a caller outside any project"))
		}
	}
	switch {
	case stoppedAny:
	case sockets.Control != "" && socket.Held(sockets.Control):
		kit.Hint("Nothing is running for this directory. " +
			"`mcpbridge status --all` shows what is, and `mcpbridge stop --all` ends it.")
	default:
		kit.Hint("No daemon is running.")
		daemon.Sweep(a.State) // one may have been killed
	}
	return nil
}
