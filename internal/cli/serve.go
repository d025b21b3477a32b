package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/daemon"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

func (a *app) serve() *cobra.Command {
	var listen, provider string
	var onDemand bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: "Run the daemon in the foreground. " +
			"It takes over from one that a command started, and all commands then use it.\n" +
			"With --config or MCPBRIDGE_SOCKET it is a private daemon, with servers of its own.",
		Example: "  mcpbridge serve\n  mcpbridge serve --listen 127.0.0.1:7878   # also the Messages endpoint and /mcp",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := kit.Interruptible(cmd.Context())
			defer stop()
			if onDemand {
				return daemon.ServeOnDemand(ctx, a.State)
			}
			return a.serveInForeground(ctx, listen, provider)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "serve the Messages endpoint and /mcp on `host:port`")
	kit.ProviderFlag(cmd, &provider)
	cmd.Flags().BoolVar(&onDemand, daemon.OnDemandFlag, false, "")
	_ = cmd.Flags().MarkHidden(daemon.OnDemandFlag)
	return cmd
}

func (a *app) serveInForeground(ctx context.Context, listen, provider string) error {
	if provider != "" && listen == "" {
		return tool.Usagef(`--provider is for the endpoint; add --listen, or set "provider" in the config for every run`)
	}
	source := a.SourceToServe()
	cfg, err := config.Load(source, a.State, new(config.Files))
	if err != nil {
		return err
	}
	opts := daemon.Options{
		State: a.State,
		First: control.Opening{
			Source:      source,
			FollowsDir:  cfg.FollowsDir && source.Dir != "",
			Environment: kit.Environment(source),
		},
		Service: &daemon.Service{Dir: a.Source().Dir, Listen: listen, Provider: provider, Console: logPrinter(os.Stderr)},
	}
	if opts.Socket, err = socket.Private(); err != nil {
		return err
	}
	opts.Private = source.Explicit || opts.Socket != ""
	return daemon.Serve(ctx, opts, func(address string) {
		for _, notice := range cfg.Notices {
			kit.Hint("mcpbridge: %s", notice.Text)
		}
		if address != "" {
			kit.Hint("Listening on http://%s; `mcpbridge token` prints the key for it.", address)
		}
	})
}

// logPrinter lays the daemon's JSON log out for reading.
func logPrinter(out io.Writer) io.Writer {
	escape := func(message any) string {
		text, _ := message.(string)
		return safetext.Exact(strings.ReplaceAll(text, "\t", "    "))
	}
	return zerolog.ConsoleWriter{Out: out, NoColor: true, TimeFormat: time.DateTime, FormatMessage: escape}
}
