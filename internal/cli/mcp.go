package cli

import (
	"context"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/mcplink"
	"github.com/mcpbridge/mcpbridge/internal/proc"
)

func (a *app) mcp() *cobra.Command {
	var params control.MCPParams
	cmd := &cobra.Command{
		Use:   "mcp [SERVER]",
		Short: "Serve your servers to an MCP client on stdio",
		Long: "Serve your servers to an MCP client on stdio. All clients share the daemon's one copy of each.\n\n" +
			"Without SERVER they appear as one, under the names that Claude sees. With it, that server appears as it is.",
		Example: `  claude mcp add bridge -- mcpbridge mcp
  mcpbridge mcp memory     # in place of that server's own command
  mcpbridge mcp --search   # a few tools that find and call the others`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.CompleteServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				params.Server = args[0]
				a.OnlyServer = args[0]
				params.Connected = os.Getenv(config.ClientVariable)
			}
			if params.Server != "" && (params.Search || params.Servers != nil) {
				return tool.Usagef("SERVER shows one server as it is; leave it out to use --search or --server")
			}
			return a.serveMCP(cmd.Context(), params)
		},
	}
	kit.CallFlags(cmd, &params.Common)
	a.ServerFlag(cmd, &params.Common)
	a.ProfileFlag(cmd, &params.Profile)
	flags := cmd.Flags()
	flags.BoolVar(&params.Search, "search", false, "list only the tools that find and call the others")
	flags.BoolVarP(&params.Yes, "yes", "y", false, "approve the calls that no rule matches")
	return cmd
}

func (a *app) serveMCP(ctx context.Context, params control.MCPParams) error {
	if proc.UnderBridge() {
		return tool.Usagef("this was started by one of mcpbridge's own servers, so each call would come back here; "+
			"remove that entry from the bridge's config, or else unset %s", proc.MarkVariable)
	}
	ctx, stop := kit.Interruptible(ctx)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a client that has gone is seen by its input
	var embedded atomic.Pointer[daemon.Daemon]
	defer func() {
		if d := embedded.Load(); d != nil {
			d.Close()
		}
	}()
	place := &clientsPlace{app: a}
	dial := func(ctx context.Context, start bool) (net.Conn, *control.MCPParams, error) {
		l, conn, err := a.dialMCP(ctx, start)
		if conn == nil {
			return nil, nil, err
		}
		place.settle(l.Opening)
		if before := embedded.Swap(l.Embedded); before != nil {
			before.Close()
		}
		own := params
		l.Introduce(&own.Common)
		return conn, &own, nil
	}
	return mcplink.Run(ctx, mcplink.Options{
		In:     os.Stdin,
		Out:    os.Stdout,
		Dial:   dial,
		Moved:  place.moved,
		Notice: func(text string) { kit.Hint("mcpbridge: %s", text) },
	})
}

// dialMCP looks at the config each time, as a client may outlast many edits.
func (a *app) dialMCP(ctx context.Context, start bool) (*kit.Link, net.Conn, error) {
	l, broken := a.NewLink(a.SourceToServe())
	if start {
		conn, err := l.Dial(ctx, broken)
		return l, conn, err
	}
	if a.NoDaemon {
		return l, nil, nil
	}
	conn, err := l.DialOpen()
	return l, conn, err
}
